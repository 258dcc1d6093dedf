// The visible graphs in Graphviz's own language, for those who want to restyle them.
#pragma once

#include <QByteArray>

#include "ui/paint/scene.h"

namespace twinlens {

// With `crop`, only the tiles that meet it.
QByteArray to_dot(const Scene& scene, const std::optional<Area>& crop);

}  // namespace twinlens
