// A repair's curve of quality against size, on which the user picks a point.
#pragma once

#include <QMouseEvent>
#include <QPainter>
#include <QWidget>
#include <functional>

#include "ui/paint/chart.h"

namespace twinlens {

class RepairCurve : public QWidget {
 public:
  // `picked` is told the index of the point that the user has clicked.
  explicit RepairCurve(std::function<void(std::size_t)> picked) : picked_(std::move(picked)) {
    setObjectName("repair_curve");
    setAccessibleName("Quality against size. The table of steps picks the same points.");
    setMinimumHeight(190);
  }

  // Shows the repair, with a circle around the point after so many steps.
  void show_repair(const Repair& repair, std::size_t steps, const Theme& theme) {
    chart_ = repair_chart(repair, steps, theme);
    background_ = theme.card;
    update();
  }

 protected:
  void paintEvent(QPaintEvent* /*event*/) override {
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.fillRect(rect(), background_);
    if (chart_) chart_->paint(painter, text_painter_, rect(), {chart_->extent()});
  }

  void mousePressEvent(QMouseEvent* event) override {
    const auto point = chart_ ? chart_->point_near(rect(), event->position()) : std::nullopt;
    if (point) picked_(*point);
  }

 private:
  std::function<void(std::size_t)> picked_;
  std::shared_ptr<const Chart> chart_;
  QColor background_ = palette().base().color();
  TextPainter text_painter_;
};

}  // namespace twinlens
