// The program's own icons, sharp at any screen density.
#pragma once

#include <QIcon>

namespace twinlens {

// Loads an SVG file from resources/icons, by its name without the suffix. Line icons take the
// palette's text colour.
QIcon icon(const QString& name);

}  // namespace twinlens
