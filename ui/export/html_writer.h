// One page that holds the whole comparison, with no script and nothing to fetch.
#pragma once

#include <QByteArray>

#include "ui/paint/scene.h"

namespace twinlens {

QByteArray to_html(const Scene& scene, const std::optional<Area>& crop);

}  // namespace twinlens
