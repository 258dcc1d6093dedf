// Paints one pane: the graph of the reference or of the candidate. The screen, PNG, SVG and PDF all
// use this code.
#pragma once

#include "ui/paint/scene.h"
#include "ui/paint/text_painter.h"

namespace twinlens {

// Everything that is needed to paint one pane, with helpers for the shapes that recur. For a graph,
// the painter must already be transformed to the drawing's coordinates.
struct PaintContext {
  QPainter& painter;
  TextPainter& text_painter;
  const Scene& scene;
  Side side;    // The model whose pane is painted.
  double zoom;  // Decides the level of detail.

  // Which details are large enough to read at this zoom.
  bool shows_text() const { return zoom >= 0.4; }
  bool shows_small_text() const { return zoom >= 0.55; }
  bool shows_histograms() const { return zoom >= 1.2; }

  // Paints a rectangle, with rounded corners unless the zoom is too small to see them. An invalid
  // `fill` paints only the border.
  void box(const QRectF& area, double radius, const QColor& fill,
           const QPen& pen = Qt::NoPen) const;
  // Paints a measurement's SQNR, or what stands in for it, on a pill in its grade's colour at the
  // right edge of `area`. Returns the pill's width, or 0 if there is nothing to show.
  double sqnr_pill(const QRectF& area, const Measurement* measurement) const;
  // Paints a label for something that a what-if changes, in the colour of the what-if banner.
  // Returns the label's width.
  double what_if_tag(const QRectF& area, const QString& text, Qt::Alignment alignment) const;
  // Paints the number of a user's note in a disc whose top left is at `corner`.
  void note_badge(QPointF corner, int number) const;
};

// Paints the frames, wires and cards that intersect `visible`, which is in the drawing's
// coordinates.
void paint_graph(const PaintContext& context, const QRectF& visible,
                 const Highlights& highlights = {});

// Paints the card of a block or of a closed group, with the quantizer diamonds and the labels on
// its wires.
void paint_card(const PaintContext& context, const Placement& placement);

}  // namespace twinlens
