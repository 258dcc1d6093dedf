// Exports the whole comparison as one HTML page, with no scripts and no external resources.
#pragma once

#include <QByteArray>

#include "ui/paint/scene.h"

namespace twinlens {

// Returns the page, with the verdict, findings, outputs, notes, changes, modules, table of pairs,
// charts and graphs. `crop` limits only the picture of the graphs.
QByteArray to_html(const Scene& scene, const std::optional<Area>& crop);

}  // namespace twinlens
