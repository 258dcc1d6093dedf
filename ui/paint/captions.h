// What stands around the graphs: each pane's heading, and the legend.
#pragma once

#include "ui/paint/graph_painter.h"

namespace twinlens {

inline constexpr double heading_height = 30;

// The model's name and, for the candidate, its worst output's figure.
void paint_heading(const Brushwork& work, const QRectF& area);

// Wraps at the area's width, and returns the height that it takes. A null painter only measures.
double paint_legend(QPainter* painter, Lettering& lettering, const Scene& scene,
                    const QRectF& area);

}  // namespace twinlens
