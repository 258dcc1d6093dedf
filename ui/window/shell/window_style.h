// How Qt's own widgets look.
#pragma once

#include <QStyle>

namespace twinlens {

// Makes the window's style, which is Fusion with small changes. QApplication::setStyle takes
// ownership of it.
QStyle* window_style();

}  // namespace twinlens
