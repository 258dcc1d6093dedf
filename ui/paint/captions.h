// Paints the text around the graphs: each pane's heading, and the legend.
#pragma once

#include "ui/paint/graph_painter.h"

namespace twinlens {

// The height of the heading above a pane, in pixels.
inline constexpr double heading_height = 30;

// Paints the model's role and name and, for the candidate, the SQNR of its worst output.
void paint_heading(const PaintContext& context, const QRectF& area);

// Paints the legend of the scene's colour mode, wrapped at the area's width, and returns its
// height. With a null painter, it only measures.
double paint_legend(QPainter* painter, TextPainter& text_painter, const Scene& scene,
                    const QRectF& area);

}  // namespace twinlens
