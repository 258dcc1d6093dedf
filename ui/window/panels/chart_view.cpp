#include "ui/window/panels/chart_view.h"

#include <QMenu>
#include <QPainter>
#include <QWheelEvent>
#include <algorithm>
#include <cmath>

namespace twinlens {

ChartView::ChartView(const QString& name, std::function<ExportOptions()> describe)
    : describe_(std::move(describe)) {
  setAccessibleName(name);
  setMouseTracking(true);
  setFocusPolicy(Qt::StrongFocus);
  setMinimumSize(220, 120);
}

void ChartView::set_chart(std::shared_ptr<const Chart> chart, const QString& placeholder) {
  if (chart && (!chart_ || chart->extent() != chart_->extent())) state_.shown = chart->extent();
  chart_ = std::move(chart);
  placeholder_ = placeholder;
  point_at({});
}

void ChartView::set_selected(std::optional<Item> item) {
  state_.selected = item;
  update();
}

std::optional<ExportOptions> ChartView::export_options() const {
  return chart_ ? std::optional(describe_()) : std::nullopt;
}

void ChartView::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.fillRect(rect(), palette().base());
  if (hasFocus()) painter.fillRect(0, 0, width(), 1, palette().accent());
  if (!chart_) {
    painter.setPen(palette().color(QPalette::PlaceholderText));
    painter.drawText(rect().adjusted(16, 0, -16, 0), Qt::AlignCenter | Qt::TextWordWrap,
                     placeholder_);
    return;
  }
  painter.setRenderHint(QPainter::Antialiasing);
  chart_->paint(painter, text_painter_, rect(), state_);
}

void ChartView::point_at(std::optional<double> x) {
  state_.pointer = x;
  if (chart_) {
    setAccessibleDescription(x ? chart_->readout(*x) : chart_->title());
  } else {
    setAccessibleDescription(placeholder_);
  }
  update();
}

void ChartView::pick() {
  if (!chart_ || !state_.pointer) return;
  if (const auto block = chart_->block_at(*state_.pointer)) emit picked(*block);
}

void ChartView::show_range(double low, double span) {
  const Range whole = chart_->extent();
  low = std::max(std::min(low, whole.high - span), whole.low);
  state_.shown = {low, std::min(low + span, whole.high)};
  update();
}

void ChartView::zoom(double factor, double around) {
  const double span = std::min(std::max(state_.shown.span() / factor, chart_->smallest_span()),
                               chart_->extent().span());
  show_range(around - ((around - state_.shown.low) * (span / state_.shown.span())), span);
}

void ChartView::show_all() {
  if (chart_) show_range(chart_->extent().low, chart_->extent().span());
}

void ChartView::wheelEvent(QWheelEvent* event) {
  // The wheel scrolls the panel around the chart, unless the chart has the focus or Ctrl is held.
  if (!chart_ || (!hasFocus() && !event->modifiers().testFlag(Qt::ControlModifier))) {
    event->ignore();
    return;
  }
  zoom(std::pow(1.3, event->angleDelta().y() / 120.0), plot().value_at(event->position().x()));
}

void ChartView::mousePressEvent(QMouseEvent* event) {
  if (event->button() == Qt::LeftButton) pressed_at_ = event->position().x();
  mouseMoveEvent(event);
}

void ChartView::mouseMoveEvent(QMouseEvent* event) {
  if (!chart_) return;
  const double x = event->position().x();
  if (pressed_at_ && (dragging_ || std::abs(x - *pressed_at_) > 4)) {
    dragging_ = true;
    show_range(state_.shown.low + plot().value_at(*pressed_at_) - plot().value_at(x),
               state_.shown.span());
    pressed_at_ = x;
  }
  const QRectF area = plot().area;
  point_at(x >= area.left() && x <= area.right() ? std::optional(plot().value_at(x))
                                                 : std::nullopt);
}

void ChartView::mouseReleaseEvent(QMouseEvent* /*event*/) {
  if (pressed_at_ && !dragging_) pick();
  pressed_at_.reset();
  dragging_ = false;
}

void ChartView::keyPressEvent(QKeyEvent* event) {
  if (!chart_) return;
  const double x = state_.pointer.value_or(std::midpoint(state_.shown.low, state_.shown.high));
  const int key = event->key();
  if (key == Qt::Key_Left || key == Qt::Key_Right) {
    const double step = std::max(chart_->smallest_span() / 4, state_.shown.span() / 200);
    point_at(
        std::clamp(x + (key == Qt::Key_Left ? -step : step), state_.shown.low, state_.shown.high));
  } else if (key == Qt::Key_Plus || key == Qt::Key_Equal || key == Qt::Key_Minus) {
    zoom(key == Qt::Key_Minus ? 0.5 : 2, x);
  } else if (key == Qt::Key_Home) {
    show_all();
  } else if (key == Qt::Key_Return || key == Qt::Key_Space) {
    pick();
  } else {
    QWidget::keyPressEvent(event);
  }
}

void ChartView::contextMenuEvent(QContextMenuEvent* event) {
  if (!chart_) return;
  auto* menu = new QMenu(this);
  menu->setAttribute(Qt::WA_DeleteOnClose);
  const double x = state_.pointer.value_or(std::midpoint(state_.shown.low, state_.shown.high));
  menu->addAction("Zoom &In (Ctrl+wheel)", this, [this, x] {
    if (chart_) zoom(2, x);
  });
  menu->addAction("Show &All (double-click)", this, &ChartView::show_all);
  menu->addSeparator();
  menu->addAction("&Copy as Picture", this, &ChartView::copy_wanted);
  menu->addAction("&Export…", this, &ChartView::export_wanted);
  menu->popup(event->globalPos());
}

}  // namespace twinlens
