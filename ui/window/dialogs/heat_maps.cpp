#include "ui/window/dialogs/heat_maps.h"
#include <QImage>
#include <QKeyEvent>
#include <QLinearGradient>
#include <QMouseEvent>
#include <QPaintEvent>
#include <cmath>
#include "core/results/tensor_pair.h"
#include "ui/paint/text_painter.h"
#include "ui/paint/theme.h"

namespace twinlens {
namespace {

// The most pixels along a side. In a larger plane, a pixel shows the largest value that it covers.
constexpr std::int64_t most_cells = 256;

QColor colour(const Theme& theme, float share) {
  if (!std::isfinite(share) || std::abs(share) > 1) return theme.strong("none");
  return blend(theme.card, theme.strong(share < 0 ? "good" : "bad"), std::abs(share));
}

QImage picture(const Plane& plane, const std::vector<float>& values, const ValueScale& scale,
               const Theme& theme) {
  const std::int64_t width = std::min(plane.columns, most_cells);
  const std::int64_t height = std::min(plane.rows, most_cells);
  std::vector<float> largest(static_cast<std::size_t>(width * height));
  for (std::int64_t at = 0; const float value : values) {
    const std::int64_t y = at / plane.columns * height / plane.rows;
    float& kept = largest[static_cast<std::size_t>((y * width) +
                                                   (at++ % plane.columns * width / plane.columns))];
    if (std::isnan(value) || std::abs(value) > std::abs(kept)) kept = value;
  }
  QImage image(static_cast<int>(width), static_cast<int>(height), QImage::Format_RGB32);
  for (int at = 0; const float value : largest) {
    image.setPixelColor(at % image.width(), at / image.width(),
                        colour(theme, scale.share_of(value)));
    ++at;
  }
  return image;
}

}  // namespace

std::shared_ptr<const PaintedPlane> PaintedPlane::of(Plane plane, const Theme& theme) {
  std::array pictures{picture(plane, plane.values[Reference], plane.scale, theme),
                      picture(plane, plane.values[Candidate], plane.scale, theme),
                      picture(plane, plane.difference, plane.difference_scale, theme)};
  return std::make_shared<const PaintedPlane>(std::move(plane), std::move(pictures));
}

HeatMaps::HeatMaps(const Theme& theme) : theme_(theme) {
  setAccessibleName("Heat maps");
  setMouseTracking(true);
  setFocusPolicy(Qt::StrongFocus);
  setMinimumSize(540, 220);
}

void HeatMaps::set_plane(std::shared_ptr<const PaintedPlane> plane, QPoint cell) {
  shown_ = std::move(plane);
  point_at(cell);
}

QRectF HeatMaps::map_area(std::size_t index) const {
  const double third = width() / 3.0;
  return {(third * static_cast<double>(index)) + 6, 24, third - 12, height() - 24.0 - 38};
}

void HeatMaps::paint_scale(QPainter& painter, const QRectF& area, const ValueScale& scale) {
  QLinearGradient gradient(area.topLeft(), area.topRight());
  gradient.setStops({{0, colour(theme_, -1)}, {0.5, colour(theme_, 0)}, {1, colour(theme_, 1)}});
  painter.fillRect(QRectF(area.left(), area.bottom() + 8, area.width(), 8), gradient);
  const QRectF line(area.left(), area.bottom() + 18, area.width(), 16);
  const QString end = QString::number(scale.peak, 'g', 3);
  text_painter_.draw(painter, line, "−" + end, TextStyle::Small, theme_.muted);
  text_painter_.draw(painter, line, "0", TextStyle::Small, theme_.muted, Qt::AlignHCenter);
  text_painter_.draw(painter, line, end, TextStyle::Small, theme_.muted, Qt::AlignRight);
  for (const float share : {-0.5F, 0.5F}) {
    text_painter_.draw(painter, line.translated(share * line.width() / 2, 0),
                       (share < 0 ? "−" : "") + QString::number(scale.value_at(0.5F), 'g', 2),
                       TextStyle::Small, theme_.muted, Qt::AlignHCenter);
  }
}

void HeatMaps::paintEvent(QPaintEvent* /*event*/) {
  if (!shown_) return;
  QPainter painter(this);
  for (std::size_t at = 0;
       const char* title : {"Reference", "Candidate", "Candidate − reference"}) {
    const QRectF area = map_area(at);
    text_painter_.draw(painter, QRectF(area.left(), 0, area.width(), 22), title, TextStyle::Bold,
                       theme_.text);
    painter.drawImage(area, shown_->pictures.at(at));
    painter.setPen(theme_.border);
    painter.drawRect(area);
    const QSizeF cell(area.width() / static_cast<double>(shown_->plane.columns),
                      area.height() / static_cast<double>(shown_->plane.rows));
    painter.setPen(theme_.text);
    painter.drawRect(
        QRectF(area.topLeft() + QPointF(cursor_.x() * cell.width(), cursor_.y() * cell.height()),
               cell)
            .adjusted(-4, -4, 3, 3));
    paint_scale(painter, area, at++ < 2 ? shown_->plane.scale : shown_->plane.difference_scale);
  }
}

void HeatMaps::point_at(QPoint cell) {
  update();
  if (!shown_) return;
  cursor_ = {std::clamp(cell.x(), 0, static_cast<int>(shown_->plane.columns - 1)),
             std::clamp(cell.y(), 0, static_cast<int>(shown_->plane.rows - 1))};
  const auto at = static_cast<std::size_t>((cursor_.y() * shown_->plane.columns) + cursor_.x());
  setAccessibleDescription(QString("Row %1, column %2: reference %3, candidate %4, difference %5")
                               .arg(cursor_.y())
                               .arg(cursor_.x())
                               .arg(shown_->plane.values[Reference][at])
                               .arg(shown_->plane.values[Candidate][at])
                               .arg(shown_->plane.difference[at]));
  emit pointed(accessibleDescription());
}

void HeatMaps::mouseMoveEvent(QMouseEvent* event) {
  if (!shown_) return;
  for (std::size_t at = 0; at < shown_->pictures.size(); ++at) {
    const QRectF area = map_area(at);
    if (!area.contains(event->position())) continue;
    const QPointF inside = event->position() - area.topLeft();
    point_at(
        {static_cast<int>(inside.x() / area.width() * static_cast<double>(shown_->plane.columns)),
         static_cast<int>(inside.y() / area.height() * static_cast<double>(shown_->plane.rows))});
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
