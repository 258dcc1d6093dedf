// Starts Qt, round its traps.
#pragma once

#include <memory>

class QApplication;

namespace twinlens {

// With `needs_display`, throws Error where there is none; Qt itself would abort.
std::unique_ptr<QApplication> start_qt(bool needs_display);

}  // namespace twinlens
