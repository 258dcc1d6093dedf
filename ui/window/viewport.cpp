#include "ui/window/viewport.h"

#include <algorithm>

namespace twinlens {
namespace {

constexpr double margin = 16;  // In screen pixels.
constexpr double readable_zoom = 0.7;
constexpr double smallest_first_zoom = 0.6;

QPointF nearest_in(const QRectF& area, QPointF point) {
  return {std::clamp(point.x(), area.left(), area.right()),
          std::clamp(point.y(), area.top(), area.bottom())};
}

}  // namespace

QRectF Viewport::natural_reach() const {
  const QPointF half = (middle() - QPointF(margin, margin)) / zoom_;
  const double left = std::min(half.x(), drawing_.width() / 2);
  return {left, half.y(), drawing_.width() - (2 * left),
          std::max(drawing_.height() - (2 * half.y()), 0.0)};
}

QRectF Viewport::reach() const {
  const QRectF natural = natural_reach();
  return {QPointF(std::min(natural.left(), centre_.x()), std::min(natural.top(), centre_.y())),
          QPointF(std::max(natural.right(), centre_.x()), std::max(natural.bottom(), centre_.y()))};
}

void Viewport::set_pane(QSizeF size) {
  const double top = visible().top();
  pane_ = size.expandedTo({1, 1});
  centre_.setY(top + (middle().y() / zoom_));
}

double Viewport::fitting_zoom() const {
  return (pane_.width() - (2 * margin)) / std::max(drawing_.width(), 1.0);
}

void Viewport::start_over() {
  // Smaller text is worth it only where it brings the whole width into view.
  zoom_ = fitting_zoom() < smallest_first_zoom ? readable_zoom : std::min(fitting_zoom(), 1.0);
  centre_ = {drawing_.width() / 2, natural_reach().top()};
}

void Viewport::fit_width() { zoom_to(std::min(fitting_zoom(), 1.5), middle()); }

void Viewport::restore(const QRectF& area, double zoom) {
  zoom_ = std::clamp(zoom, least_zoom, most_zoom);
  centre_ = nearest_in(natural_reach() | QRectF({}, drawing_),
                       {area.center().x(), area.top() + (middle().y() / zoom_)});
}

void Viewport::move_to(QPointF centre) { centre_ = nearest_in(reach(), centre); }

void Viewport::zoom_to(double zoom, QPointF in_pane) {
  const QPointF fixed = to_drawing(in_pane);
  zoom_ = std::clamp(zoom, least_zoom, most_zoom);
  pin(fixed, in_pane);
  centre_ = nearest_in(natural_reach(), centre_);
}

void Viewport::show(const QRectF& area) {
  const QRectF seen = visible();
  // Of an area taller than the pane, the top says what it is.
  const QRectF wanted(area.topLeft(), area.size().boundedTo(seen.size() * 0.9));
  if (!seen.contains(wanted)) centre_ = nearest_in(natural_reach(), wanted.center());
}

}  // namespace twinlens
