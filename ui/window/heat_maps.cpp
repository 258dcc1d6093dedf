#include "ui/window/heat_maps.h"
#include <QImage>
#include <QKeyEvent>
#include <QLinearGradient>
#include <QMouseEvent>
#include <QPaintEvent>
#include <cmath>
#include "core/report/tensor_pair.h"
#include "ui/paint/lettering.h"
#include "ui/paint/theme.h"

namespace twinlens {
namespace {

constexpr std::int64_t most_cells = 256;  // Along a side; beyond, a pixel shows its largest cell.

}  // namespace

HeatMaps::HeatMaps(const Theme& theme) : theme_(theme) {
  setAccessibleName("Heat maps");
  setMouseTracking(true);
  setFocusPolicy(Qt::StrongFocus);
  setMinimumSize(540, 220);
}

QColor HeatMaps::colour(float share) const {
  if (!std::isfinite(share) || std::abs(share) > 1) return theme_.strong("none");
  return blend(theme_.card, theme_.strong(share < 0 ? "good" : "bad"), std::abs(share));
}

QImage HeatMaps::picture(const std::vector<float>& values, float peak) const {
  const std::int64_t width = std::min(plane_.columns, most_cells);
  const std::int64_t height = std::min(plane_.rows, most_cells);
  std::vector<float> largest(static_cast<std::size_t>(width * height));
  for (std::int64_t at = 0; const float value : values) {
    const std::int64_t y = at / plane_.columns * height / plane_.rows;
    float& kept = largest[static_cast<std::size_t>(
        (y * width) + (at++ % plane_.columns * width / plane_.columns))];
    if (std::isnan(value) || std::abs(value) > std::abs(kept)) kept = value;
  }
  QImage image(static_cast<int>(width), static_cast<int>(height), QImage::Format_RGB32);
  for (int at = 0; const float value : largest) {
    image.setPixelColor(at % image.width(), at / image.width(),
                        colour(value == 0 ? 0 : value / peak));
    ++at;
  }
  return image;
}

void HeatMaps::set_plane(Plane plane, QPoint cell) {
  plane_ = std::move(plane);
  pictures_ = {picture(plane_.values[Reference], plane_.peak),
               picture(plane_.values[Candidate], plane_.peak),
               picture(plane_.difference, plane_.peak_difference)};
  point_at(cell);
}

QRectF HeatMaps::map_area(std::size_t index) const {
  const double third = width() / 3.0;
  return {(third * static_cast<double>(index)) + 6, 24, third - 12, height() - 24.0 - 38};
}

void HeatMaps::paint_scale(QPainter& painter, const QRectF& area, float peak) {
  QLinearGradient gradient(area.topLeft(), area.topRight());
  gradient.setStops({{0, colour(-1)}, {0.5, colour(0)}, {1, colour(1)}});
  painter.fillRect(QRectF(area.left(), area.bottom() + 8, area.width(), 8), gradient);
  const QRectF line(area.left(), area.bottom() + 18, area.width(), 16);
  const QString end = QString::number(peak, 'g', 3);
  lettering_.draw(painter, line, "−" + end, Face::Small, theme_.muted);
  lettering_.draw(painter, line, "0", Face::Small, theme_.muted, Qt::AlignHCenter);
  lettering_.draw(painter, line, end, Face::Small, theme_.muted, Qt::AlignRight);
}

void HeatMaps::paintEvent(QPaintEvent* /*event*/) {
  if (plane_.difference.empty()) return;
  QPainter painter(this);
  for (std::size_t at = 0;
       const char* title : {"Reference", "Candidate", "Candidate − reference"}) {
    const QRectF area = map_area(at);
    lettering_.draw(painter, QRectF(area.left(), 0, area.width(), 22), title, Face::Bold,
                    theme_.text);
    painter.drawImage(area, pictures_.at(at));
    painter.setPen(theme_.border);
    painter.drawRect(area);
    const QSizeF cell(area.width() / static_cast<double>(plane_.columns),
                      area.height() / static_cast<double>(plane_.rows));
    painter.setPen(theme_.text);
    painter.drawRect(
        QRectF(area.topLeft() + QPointF(cursor_.x() * cell.width(), cursor_.y() * cell.height()),
               cell)
            .adjusted(-1, -1, 1, 1));
    paint_scale(painter, area, at++ < 2 ? plane_.peak : plane_.peak_difference);
  }
}

void HeatMaps::point_at(QPoint cell) {
  update();
  if (plane_.difference.empty()) return;
  cursor_ = {std::clamp(cell.x(), 0, static_cast<int>(plane_.columns - 1)),
             std::clamp(cell.y(), 0, static_cast<int>(plane_.rows - 1))};
  const auto at = static_cast<std::size_t>((cursor_.y() * plane_.columns) + cursor_.x());
  setAccessibleDescription(QString("Row %1, column %2: reference %3, candidate %4, difference %5")
                               .arg(cursor_.y())
                               .arg(cursor_.x())
                               .arg(plane_.values[Reference][at])
                               .arg(plane_.values[Candidate][at])
                               .arg(plane_.difference[at]));
  emit pointed(accessibleDescription());
}

void HeatMaps::mouseMoveEvent(QMouseEvent* event) {
  for (std::size_t at = 0; at < pictures_.size(); ++at) {
    const QRectF area = map_area(at);
    if (!area.contains(event->position())) continue;
    const QPointF inside = event->position() - area.topLeft();
    point_at({static_cast<int>(inside.x() / area.width() * static_cast<double>(plane_.columns)),
              static_cast<int>(inside.y() / area.height() * static_cast<double>(plane_.rows))});
  }
}

void HeatMaps::keyPressEvent(QKeyEvent* event) {
  static const QHash<int, QPoint> steps{{Qt::Key_Left, {-1, 0}},
                                        {Qt::Key_Right, {1, 0}},
                                        {Qt::Key_Up, {0, -1}},
                                        {Qt::Key_Down, {0, 1}}};
  if (steps.contains(event->key())) {
    point_at(cursor_ + steps[event->key()]);
  } else {
    QWidget::keyPressEvent(event);
  }
}

}  // namespace twinlens
