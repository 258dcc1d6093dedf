// Builds the pictures that Twinlens exports: the graphs or a chart, under a title and a subtitle.
#pragma once

#include <optional>

#include "ui/export/picture.h"
#include "ui/paint/chart.h"

namespace twinlens {

// Names the compared models, as in "int8.pt2 against float.pt2", or the single model.
QString scene_title(const Scene& scene);
// Says which samples were run and under which what-if, or that nothing was run.
QString scene_subtitle(const Scene& scene);

// A picture of the panes with their headings, the legend, the notes and the report's warnings. With
// `crop`, the panes show only that area of the drawing.
Picture graph_picture(const Scene& scene, const std::optional<Area>& crop = {});

// The scene with only its changes, findings and notes drawn, and their neighbours. Throws
// Cancelled.
Scene review_scene(Scene scene, const Progress& progress = {});

// A picture of the chart, at a fixed size. With `shown`, it covers only that part of the x axis.
Picture chart_picture(const Scene& scene, std::shared_ptr<const Chart> chart,
                      std::optional<Range> shown = {});

}  // namespace twinlens
