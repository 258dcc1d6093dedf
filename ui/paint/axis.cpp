#include "ui/paint/axis.h"

#include <algorithm>
#include <cmath>

namespace twinlens {

std::vector<Tick> round_ticks(Range range, double most, double smallest_step) {
  const double rough = std::max(range.span() / std::max(most, 2.0), smallest_step);
  if (!std::isnormal(rough) || rough < 0) return {};
  const double decade = std::pow(10, std::floor(std::log10(rough)));
  double step = 10 * decade;
  for (const double factor : {5, 2, 1}) {
    if (factor * decade >= rough) step = factor * decade;
  }
  // Labels get enough digits to tell neighbouring ticks apart.
  const double peak = std::max({std::abs(range.low), std::abs(range.high), step});
  const int digits = std::clamp(static_cast<int>(std::log10(peak / step)) + 2, 4, 15);
  std::vector<Tick> ticks;
  const double first = std::ceil(range.low / step);
  for (int count = 0; count < 100 && (first + count) * step <= range.high; ++count) {
    const double value = (first + count) * step;
    ticks.push_back(
        {value, QString::number(value, 'g', digits).replace("e-0", "e-").replace("e+0", "e")});
  }
  return ticks;
}

Plot::Plot(const QRectF& bounds, Range x, Range y)
    : area(bounds.adjusted(52, 24, -14, -34)), xs(x), ys(y) {}

void Plot::paint_axes(QPainter& painter, TextPainter& text_painter, const Theme& theme,
                      const std::vector<Tick>& x_ticks, const QString& x_title,
                      const std::vector<Tick>& y_ticks, const QString& y_title) const {
  for (const Tick& tick : y_ticks) {
    const double y = y_of(tick.value);
    painter.setPen(QPen(blend(theme.card, theme.border, 0.45F), 1));
    painter.drawLine(QPointF(area.left(), y), QPointF(area.right(), y));
    text_painter.draw(painter, QRectF(area.left() - 40, y - 7, 35, 14), tick.label,
                      TextStyle::Small, theme.muted, Qt::AlignRight);
  }
  double free_from = area.left() - 50;
  for (const Tick& tick : x_ticks) {
    const double x = x_of(tick.value);
    painter.setPen(QPen(theme.muted, 1));
    painter.drawLine(QPointF(x, area.bottom()), QPointF(x, area.bottom() + 3));
    const double width = text_painter.width(tick.label, TextStyle::Small);
    const double left = std::min(x - (width / 2), area.right() + 12 - width);
    if (left < free_from) continue;
    text_painter.draw(painter, QRectF(left, area.bottom() + 4, width + 1, 14), tick.label,
                      TextStyle::Small, theme.muted);
    free_from = left + width + 6;
  }
  painter.setPen(QPen(theme.muted, 1));
  painter.drawLine(area.bottomLeft(), area.bottomRight());
  painter.drawLine(area.bottomLeft(), area.topLeft());
  text_painter.draw(painter, QRectF(area.left(), area.bottom() + 18, area.width(), 14), x_title,
                    TextStyle::Small, theme.muted, Qt::AlignHCenter);
  painter.save();
  painter.translate(area.left() - 43, area.center().y());
  painter.rotate(-90);
  text_painter.draw(painter, QRectF(-(area.height() / 2) - 20, -7, area.height() + 40, 14), y_title,
                    TextStyle::Small, theme.muted, Qt::AlignHCenter);
  painter.restore();
}

}  // namespace twinlens
