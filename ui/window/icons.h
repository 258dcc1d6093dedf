// The program's own icons, sharp at any screen density.
#pragma once

#include <QIcon>

namespace twinlens {

// A file under resources/icons, without its suffix. Line icons take the palette's text colour.
QIcon icon(const QString& name);

}  // namespace twinlens
