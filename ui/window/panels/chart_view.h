// The widget for every chart.
#pragma once

#include <QWidget>
#include <functional>

#include "ui/export/export.h"
#include "ui/paint/chart.h"

namespace twinlens {

// Shows a chart, reads out the value under the pointer, and lets the user zoom and pan.
class ChartView : public QWidget {
  Q_OBJECT

 public:
  // `name` is what a screen reader announces. `describe` returns the options that export the chart
  // on show, and is called only while there is a chart.
  ChartView(const QString& name, std::function<ExportOptions()> describe);

  // Shows the chart, or the text `placeholder` if the chart is null. The zoom is kept if the new
  // chart covers the same range.
  void set_chart(std::shared_ptr<const Chart> chart, const QString& placeholder);
  // Sets the item that the chart marks as selected.
  void set_selected(std::optional<Item> item);
  // The chart on show, or null.
  const Chart* chart() const { return chart_.get(); }
  // The zoom, the pointer and the selection.
  const ChartState& state() const { return state_; }
  // The options that export the chart on show, if there is one.
  std::optional<ExportOptions> export_options() const;
  QSize sizeHint() const override { return {380, 190}; }

 signals:
  // The user has clicked the part of the chart that stands for this block of the outline.
  void picked(std::size_t block);
  // The user has chosen Export from the context menu.
  void export_wanted();
  // The user has chosen Copy as Picture from the context menu.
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

  std::function<ExportOptions()> describe_;
  std::shared_ptr<const Chart> chart_;
  ChartState state_;
  QString placeholder_;
  TextPainter text_painter_;
  std::optional<double> pressed_at_;
  bool dragging_ = false;
};

}  // namespace twinlens
