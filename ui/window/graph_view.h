// The two panes: paints them, and turns the mouse and the keys into selection and movement.
#pragma once

#include <QAbstractScrollArea>

#include "ui/paint/lettering.h"
#include "ui/session/selection.h"
#include "ui/window/viewport.h"

namespace twinlens {

class GraphView : public QAbstractScrollArea {
  Q_OBJECT

 public:
  GraphView(Session& session, Selection& selection);

  const Viewport& place() const { return place_; }
  Area visible_area() const;
  // Where a point of the drawing is in one side's pane.
  QPointF to_widget(Side side, QPointF point) const;

  void zoom_to(double zoom);
  void fit_width();
  void scroll_to(double y);

 signals:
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
  void fit_pane();
  void after_move();
  void keep_place(const Scene& before, std::optional<Item> anchor);
  void bring_into_view(Item item);
  void select_next(int direction);
  bool act_on_selection(int key);
  void describe_selection();

  Session& session_;
  Selection& selection_;
  Viewport place_;
  Lettering lettering_;
  std::optional<QPointF> pressed_at_;
  bool dragging_ = false;
  bool setting_bars_ = false;
  bool untouched_ = false;  // Still as it was opened, so a resize may fit it again.
};

}  // namespace twinlens
