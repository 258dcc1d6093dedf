// Asks where an SQNR starts to count as doubtful, and as bad.
#pragma once

#include <functional>

#include "core/report/figures.h"

class QWidget;

namespace twinlens {

void ask_for_bands(QWidget* parent, const Bands& bands,
                   const std::function<void(const Bands&)>& chosen);

}  // namespace twinlens
