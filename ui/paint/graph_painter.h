// Paints one pane. The screen, PNG, SVG and PDF all go through here.
#pragma once

#include "ui/paint/lettering.h"
#include "ui/paint/scene.h"

namespace twinlens {

// What a pane is painted with. The painter is already set to the drawing's coordinates.
struct Brushwork {
  QPainter& painter;
  Lettering& lettering;
  const Scene& scene;
  Side side;
  double zoom;  // Decides the level of detail.

  bool shows_text() const { return zoom >= 0.4; }
  bool shows_small_text() const { return zoom >= 0.55; }
  bool shows_histograms() const { return zoom >= 1.2; }

  // Rounded when near enough to tell. An invalid colour leaves that part out.
  void box(const QRectF& area, double radius, const QColor& fill,
           const QPen& pen = Qt::NoPen) const;
  // Against the right edge of `area`. Returns the width that it took.
  double chip(const QRectF& area, const Measurement* measurement) const;
  // For what only a what-if makes so, in the colour of its banner. Returns the width that it took.
  double tag(const QRectF& area, const QString& text, Qt::Alignment alignment) const;
  // A note's number.
  void badge(QPointF corner, int number) const;
};

// Only what meets `visible`.
void paint_graph(const Brushwork& work, const QRectF& visible, const Highlights& highlights = {});

// A block or a closed module, with the marks and labels on its wires.
void paint_tile(const Brushwork& work, const Tile& tile);

}  // namespace twinlens
