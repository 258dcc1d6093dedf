// How Qt's own widgets look.
#pragma once

#include <QStyle>

namespace twinlens {

// For QApplication::setStyle, which takes it over.
QStyle* window_style();

}  // namespace twinlens
