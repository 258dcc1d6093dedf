// Shows a chart, with a read-out under the pointer, zoom and pan.
#pragma once

#include <QWidget>

#include "ui/paint/chart.h"

namespace twinlens {

class ChartView : public QWidget {
  Q_OBJECT

 public:
  explicit ChartView(const QString& name);

  // With no chart, it shows `instead`. The zoom is kept if the new chart covers the same range.
  void set_chart(std::shared_ptr<const Chart> chart, const QString& instead);
  void set_selected(std::optional<Item> item);
  const Chart* chart() const { return chart_.get(); }
  const ChartState& state() const { return state_; }
  QSize sizeHint() const override { return {380, 190}; }

 signals:
  void picked(std::size_t block);
  void export_wanted();
  void copy_wanted();

 protected:
  void paintEvent(QPaintEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* /*event*/) override { show_all(); }
  void keyPressEvent(QKeyEvent* event) override;
  void leaveEvent(QEvent* /*event*/) override { point_at({}); }
  void contextMenuEvent(QContextMenuEvent* event) override;

 private:
  Plot plot() const { return {rect(), state_.shown, {}}; }
  void point_at(std::optional<double> x);
  void pick();
  void show_range(double low, double span);
  void zoom(double factor, double around);
  void show_all();

  std::shared_ptr<const Chart> chart_;
  ChartState state_;
  QString instead_;
  Lettering lettering_;
  std::optional<double> pressed_at_;
  bool dragging_ = false;
};

}  // namespace twinlens
