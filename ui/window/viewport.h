// The part of a drawing that is on screen. Both panes share one, so they pan and zoom together.
#pragma once

#include <QRectF>

namespace twinlens {

class Viewport {
 public:
  static constexpr double least_zoom = 0.04;
  static constexpr double most_zoom = 4;

  double zoom() const { return zoom_; }
  QPointF centre() const { return centre_; }
  QSizeF pane() const { return pane_; }
  QRectF visible() const { return {to_drawing({}), pane_ / zoom_}; }
  QPointF to_drawing(QPointF in_pane) const { return centre_ + ((in_pane - middle()) / zoom_); }
  QPointF to_pane(QPointF in_drawing) const { return ((in_drawing - centre_) * zoom_) + middle(); }
  // Where the centre may go. It takes in where the centre is, so that nothing makes the view jump.
  QRectF reach() const;

  void set_pane(QSizeF size);
  void set_drawing(QSizeF size) { drawing_ = size; }
  // The top of the drawing, as large as fits across and still reads.
  void start_over();
  void fit_width();
  // With the same top and middle, whatever size the pane has now.
  void restore(const QRectF& area, double zoom);
  void move_to(QPointF centre);
  // Puts a point of the drawing at a place in the pane, however near the edge that is.
  void pin(QPointF in_drawing, QPointF in_pane) {
    centre_ = in_drawing - ((in_pane - middle()) / zoom_);
  }
  void zoom_to(double zoom, QPointF in_pane);
  // Moves only if the area is not all in view.
  void show(const QRectF& area);

 private:
  QPointF middle() const { return {pane_.width() / 2, pane_.height() / 2}; }
  QRectF natural_reach() const;
  double fitting_zoom() const;

  QSizeF pane_{1, 1};
  QSizeF drawing_;
  QPointF centre_;
  double zoom_ = 1;
};

}  // namespace twinlens
