// The pictures that Twinlens exports, each with its title.
#pragma once

#include <optional>

#include "ui/export/picture.h"
#include "ui/paint/chart.h"

namespace twinlens {

// "int8.pt2 against float.pt2", and what was run.
QString scene_title(const Scene& scene);
QString scene_subtitle(const Scene& scene);

// Both panes with their headings, the legend and the notes. With `crop`, only that part.
Picture graph_sheet(const Scene& scene, const std::optional<Area>& crop = {});

Picture chart_sheet(const Scene& scene, std::shared_ptr<const Chart> chart,
                    std::optional<Range> shown = {});

}  // namespace twinlens
