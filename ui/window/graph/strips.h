// The two strips at the edges of the graphs.
#pragma once

#include <QWidget>

#include "ui/window/graph/graph_view.h"

namespace twinlens {

// A map of the whole drawing from top to bottom. It marks differences and low SQNR, as the scroll
// bar of a diff tool marks changed lines. A click scrolls the graphs there.
class OverviewStrip : public QWidget {
 public:
  OverviewStrip(const Session& session, const Selection& selection, GraphView& graphs);

 protected:
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override { mouseMoveEvent(event); }
  void mouseMoveEvent(QMouseEvent* event) override;

 private:
  double y_of(double in_drawing) const;
  void paint_marks();

  const Session& session_;
  const Selection& selection_;
  GraphView& graphs_;
  QImage marks_;  // Two pixels a row, for difference and SQNR. Null when out of date.
};

// Explains the colours that the graphs use. It grows as tall as its entries need.
class LegendStrip : public QWidget {
 public:
  explicit LegendStrip(const Session& session);

 protected:
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* /*event*/) override { fit(); }

 private:
  void fit();
  QRectF content() const { return QRectF(rect()).adjusted(10, 3, -4, 0); }

  const Session& session_;
  TextPainter text_painter_;
};

}  // namespace twinlens
