#include "ui/paint/evidence_painter.h"

#include <algorithm>

namespace twinlens {

void paint_evidence(QPainter& painter, const Theme& theme, const Evidence& evidence,
                    const QRectF& area) {
  if (evidence.bars.empty()) return;
  const double step = area.width() / static_cast<double>(evidence.bars.size());
  const QColor usual = blend(theme.card, theme.series[Reference], 0.5F);
  painter.fillRect(QRectF(area.left(), area.bottom() - 1, area.width(), 1), theme.border);
  double x = area.left();
  for (const Evidence::Bar& bar : evidence.bars) {
    const double height = std::max(area.height() * bar.height, bar.is_marked ? 3.0 : 0.0);
    painter.fillRect(QRectF(x, area.bottom() - height, step - 1, height),
                     bar.is_marked ? theme.strong("bad") : usual);
    x += step;
  }
  painter.setPen(QPen(theme.text, 1, Qt::DashLine));
  for (const double limit : evidence.limits) {
    const double at = area.left() + 0.5 + ((area.width() - 1) * limit);
    painter.drawLine(QPointF(at, area.top()), QPointF(at, area.bottom()));
  }
}

void paint_gain(QPainter& painter, const Theme& theme, const FindingGain& gain,
                const QRectF& area) {
  painter.setPen(Qt::NoPen);
  for (const auto& [share, colour] : {std::pair(1.0, blend(theme.card, theme.border, 0.45F)),
                                      {gain.after, theme.strong("added")},
                                      {gain.before, theme.wire}}) {
    painter.setBrush(colour);
    painter.drawRoundedRect(QRectF(area.topLeft(), QSizeF(area.width() * share, area.height())),
                            area.height() / 2, area.height() / 2);
  }
}

}  // namespace twinlens
