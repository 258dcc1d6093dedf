// The two strips that frame the graphs.
#pragma once

#include <QWidget>

#include "ui/window/graph_view.h"

namespace twinlens {

// The whole drawing from top to bottom, marking changes and low SQNR as a diff tool's scroll bar
// does.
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
  QImage marks_;  // A pixel for each lane and row; null when out of date.
};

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
  Lettering lettering_;
};

}  // namespace twinlens
