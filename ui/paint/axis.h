// A chart's plot area, its axes and its ticks.
#pragma once

#include <QRectF>
#include <QString>
#include <vector>

#include "ui/paint/lettering.h"
#include "ui/paint/theme.h"

namespace twinlens {

struct Range {
  double low = 0;
  double high = 1;

  double span() const { return high - low; }
  bool operator==(const Range&) const = default;
};

struct Tick {
  double value;
  QString label;
};

// Multiples of 1, 2 or 5 times a power of ten, no closer than `smallest_step`.
std::vector<Tick> round_ticks(Range range, double most, double smallest_step = 0);

struct Plot {
  // Leaves room in `bounds` for one line above, and for ticks and titles left and below.
  Plot(const QRectF& bounds, Range x, Range y);

  double x_of(double value) const {
    return area.left() + (area.width() * ((value - xs.low) / xs.span()));
  }
  double y_of(double value) const {
    return area.bottom() - (area.height() * ((value - ys.low) / ys.span()));
  }
  double value_at(double x) const {
    return xs.low + (xs.span() * ((x - area.left()) / area.width()));
  }
  QRectF top_line() const { return {area.left(), area.top() - 21, area.width(), 18}; }

  void paint_axes(QPainter& painter, Lettering& lettering, const Theme& theme,
                  const std::vector<Tick>& x_ticks, const QString& x_title,
                  const std::vector<Tick>& y_ticks, const QString& y_title) const;

  QRectF area;
  Range xs;
  Range ys;
};

}  // namespace twinlens
