// A chart's plot area, its axes and its ticks.
#pragma once

#include <QRectF>
#include <QString>
#include <vector>

#include "ui/paint/text_painter.h"
#include "ui/paint/theme.h"

namespace twinlens {

// An interval along one axis, in data units.
struct Range {
  double low = 0;
  double high = 1;

  double span() const { return high - low; }
  bool operator==(const Range&) const = default;
};

// A labelled position on an axis, in data units.
struct Tick {
  double value;
  QString label;
};

// Chooses up to about `most` ticks in the range. Their step is 1, 2 or 5 times a power of ten, and
// at least `smallest_step`.
std::vector<Tick> round_ticks(Range range, double most, double smallest_step = 0);

// The rectangle that holds a chart's data, and the mapping between data units and pixels.
struct Plot {
  // Fits the plot into `bounds`, leaving room for one line of text above it, and for ticks and axis
  // titles to its left and below it.
  Plot(const QRectF& bounds, Range x, Range y);

  // The pixel column of an x value.
  double x_of(double value) const {
    return area.left() + (area.width() * ((value - xs.low) / xs.span()));
  }
  // The pixel row of a y value.
  double y_of(double value) const {
    return area.bottom() - (area.height() * ((value - ys.low) / ys.span()));
  }
  // The x value at a pixel column.
  double value_at(double x) const {
    return xs.low + (xs.span() * ((x - area.left()) / area.width()));
  }
  // The line of text above the plot, for a legend or a readout.
  QRectF top_line() const { return {area.left(), area.top() - 21, area.width(), 18}; }

  // Paints the axes, their ticks and titles, and horizontal grid lines. An x label that would
  // overlap the previous one is left out.
  void paint_axes(QPainter& painter, TextPainter& text_painter, const Theme& theme,
                  const std::vector<Tick>& x_ticks, const QString& x_title,
                  const std::vector<Tick>& y_ticks, const QString& y_title) const;

  QRectF area;  // In pixels.
  Range xs;     // The x values from the left edge to the right.
  Range ys;     // The y values from the bottom edge to the top.
};

}  // namespace twinlens
