// The reference's and the candidate's graph, side by side.
#pragma once

#include <QAbstractScrollArea>

#include "ui/paint/text_painter.h"
#include "ui/session/selection.h"
#include "ui/window/graph/camera.h"

namespace twinlens {

// Paints the two panes, and turns the mouse and the keys into selection, panning and zooming.
class GraphView : public QAbstractScrollArea {
  Q_OBJECT

 public:
  GraphView(Session& session, Selection& selection);

  // The position and zoom that both panes share.
  const Camera& camera() const { return camera_; }
  // The part of the drawing that is on screen.
  Area visible_area() const;
  // Converts a point of the drawing to its position in the viewport, in one side's pane.
  QPointF to_widget(Side side, QPointF point) const;

  // Sets the zoom, around the middle of the panes.
  void zoom_to(double zoom);
  // Zooms so that the whole width of the drawing shows.
  void fit_width();
  // Scrolls until this height of the drawing is in the middle of the panes.
  void scroll_to(double y);

 signals:
  // The view has been panned, zoomed or resized.
  void moved();

 protected:
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  bool viewportEvent(QEvent* event) override;
  void scrollContentsBy(int dx, int dy) override;

 private:
  const Scene& scene() const { return session_.scene(); }
  QRectF pane_area(Side side) const;
  QPointF in_pane(QPointF position) const;
  std::optional<Item> item_at(QPointF position) const;
  void pan(QPointF pixels);
  void paint_band(QPainter& painter, std::optional<Item> item, int opacity) const;
  QString help_at(QPointF position) const;
  void fit_pane();
  void after_move();
  void keep_place(const Scene& before, std::optional<Item> anchor);
  void bring_into_view(Item item);
  void select_next(int direction);
  bool act_on_selection(int key);
  void describe_selection();

  Session& session_;
  Selection& selection_;
  Camera camera_;
  TextPainter text_painter_;
  std::optional<QPointF> pressed_at_;
  bool dragging_ = false;
  bool setting_bars_ = false;
  bool untouched_ = false;      // The user has not moved the view, so a resize may fit it again.
  std::optional<Item> led_to_;  // The same, but the view has been brought to this item.
  std::weak_ptr<const Outline> led_in_;  // The outline that `led_to_` belongs to.
};

}  // namespace twinlens
