// Exports the visible graphs in Graphviz's DOT language, for users who want to restyle them.
#pragma once

#include <QByteArray>

#include "ui/paint/scene.h"

namespace twinlens {

// Returns a DOT graph with a cluster for each pane and each open group. With `crop`, only the items
// that intersect that area of the drawing are included.
QByteArray to_dot(const Scene& scene, const std::optional<Area>& crop);

}  // namespace twinlens
