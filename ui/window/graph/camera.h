// The arithmetic of panning and zooming.
#pragma once

#include <QRectF>

namespace twinlens {

// Decides which part of the drawing is on screen. Both panes share one camera, so they pan and zoom
// together. Points are either in the units of the drawing, or in pixels from a pane's corner.
class Camera {
 public:
  static constexpr double min_zoom = 0.04;
  static constexpr double max_zoom = 4;

  // Pixels for each unit of the drawing.
  double zoom() const { return zoom_; }
  // The point of the drawing that is in the middle of a pane.
  QPointF centre() const { return centre_; }
  // The size of one pane, in pixels.
  QSizeF pane() const { return pane_; }
  // The part of the drawing that a pane shows.
  QRectF visible() const { return {to_drawing({}), pane_ / zoom_}; }
  // Converts a point in a pane to a point of the drawing.
  QPointF to_drawing(QPointF in_pane) const { return centre_ + ((in_pane - middle()) / zoom_); }
  // Converts a point of the drawing to a point in a pane.
  QPointF to_pane(QPointF in_drawing) const { return ((in_drawing - centre_) * zoom_) + middle(); }
  // The area that the centre may move in. It always includes the present centre, so that the view
  // never jumps.
  QRectF centre_limits() const;

  // Sets the size of a pane. The top of the view stays where it is.
  void set_pane(QSizeF size);
  // Sets the size of the drawing, without moving the view.
  void set_drawing(QSizeF size) { drawing_ = size; }
  // Shows the top of the drawing, zoomed to fit its width unless the text would be unreadable.
  void reset();
  // Zooms so that the whole width of the drawing shows.
  void fit_width();
  // Returns to a saved view. Its top edge and its horizontal middle are kept, even if the pane now
  // has another size.
  void restore(const QRectF& area, double zoom);
  // Moves the centre, as far as `centre_limits` allows.
  void move_to(QPointF centre);
  // Puts a point of the drawing at a place in the pane, even if that is beyond the usual limits.
  void pin(QPointF in_drawing, QPointF in_pane) {
    centre_ = in_drawing - ((in_pane - middle()) / zoom_);
  }
  // Zooms around a point in the pane.
  void zoom_to(double zoom, QPointF in_pane);
  // Centres an area of the drawing, unless all of it is in view already.
  void show(const QRectF& area);

 private:
  QPointF middle() const { return {pane_.width() / 2, pane_.height() / 2}; }
  QRectF natural_centre_limits() const;
  double fitting_zoom() const;

  QSizeF pane_{1, 1};
  QSizeF drawing_;
  QPointF centre_;
  double zoom_ = 1;
};

}  // namespace twinlens
