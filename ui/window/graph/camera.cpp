#include "ui/window/graph/camera.h"

#include <algorithm>

namespace twinlens {
namespace {

constexpr double margin = 10;  // In screen pixels.
constexpr double readable_zoom = 0.7;
constexpr double smallest_first_zoom = 0.55;
constexpr double first_height = 620;  // Of the drawing: enough for five rows of cards.

QPointF nearest_in(const QRectF& area, QPointF point) {
  return {std::clamp(point.x(), area.left(), area.right()),
          std::clamp(point.y(), area.top(), area.bottom())};
}

}  // namespace

QRectF Camera::natural_centre_limits() const {
  const QPointF half = (middle() - QPointF(margin, margin)) / zoom_;
  const double left = std::min(half.x(), drawing_.width() / 2);
  return {left, half.y(), drawing_.width() - (2 * left),
          std::max(drawing_.height() - (2 * half.y()), 0.0)};
}

QRectF Camera::centre_limits() const {
  const QRectF natural = natural_centre_limits();
  return {QPointF(std::min(natural.left(), centre_.x()), std::min(natural.top(), centre_.y())),
          QPointF(std::max(natural.right(), centre_.x()), std::max(natural.bottom(), centre_.y()))};
}

void Camera::set_pane(QSizeF size) {
  const double top = visible().top();
  pane_ = size.expandedTo({1, 1});
  centre_.setY(top + (middle().y() / zoom_));
}

double Camera::fitting_zoom() const {
  return (pane_.width() - (2 * margin)) / std::max(drawing_.width(), 1.0);
}

void Camera::reset() {
  // If fitting the whole width would make the text too small, a readable zoom is used instead.
  const double largest = std::clamp(pane_.height() / first_height, readable_zoom, 1.0);
  zoom_ = fitting_zoom() < smallest_first_zoom ? readable_zoom : std::min(fitting_zoom(), largest);
  centre_ = {drawing_.width() / 2, natural_centre_limits().top()};
}

void Camera::fit_width() { zoom_to(std::min(fitting_zoom(), 1.5), middle()); }

void Camera::restore(const QRectF& area, double zoom) {
  zoom_ = std::clamp(zoom, min_zoom, max_zoom);
  centre_ = nearest_in(natural_centre_limits() | QRectF({}, drawing_),
                       {area.center().x(), area.top() + (middle().y() / zoom_)});
}

void Camera::move_to(QPointF centre) { centre_ = nearest_in(centre_limits(), centre); }

void Camera::zoom_to(double zoom, QPointF in_pane) {
  const QPointF fixed = to_drawing(in_pane);
  zoom_ = std::clamp(zoom, min_zoom, max_zoom);
  pin(fixed, in_pane);
  centre_ = nearest_in(natural_centre_limits(), centre_);
}

void Camera::show(const QRectF& area) {
  const QRectF seen = visible();
  // For an area that is taller than the pane, show the top, where its title is.
  const QRectF wanted(area.topLeft(), area.size().boundedTo(seen.size() * 0.9));
  if (!seen.contains(wanted)) centre_ = nearest_in(natural_centre_limits(), wanted.center());
}

}  // namespace twinlens
