#include "ui/window/graph/graph_view.h"

#include <QApplication>
#include <QPainter>
#include <QScrollBar>
#include <QToolTip>
#include <QWheelEvent>
#include <cmath>

#include <QScopedValueRollback>
#include "core/diagram/sizes.h"
#include "ui/paint/captions.h"
#include "ui/paint/graph_painter.h"
#include "ui/paint/text.h"
#include "ui/window/graph/item_summary.h"

namespace twinlens {
namespace {

constexpr double scroll_step = 48;

QPointF top_centre(const Placement& placement) {
  return {placement.area.x + (placement.area.width / 2), placement.area.y};
}

const Placement* nearest_placement(const Drawing& drawing, QPointF point) {
  const Placement* nearest = nullptr;
  double least = std::numeric_limits<double>::infinity();
  for (const Placement& placement : drawing.placements) {
    const double distance = (top_centre(placement) - point).manhattanLength();
    if (placement.is_frame || distance >= least) continue;
    least = distance;
    nearest = &placement;
  }
  return nearest;
}

// The height of the part of a card that one model fills. It is less than the card's where one
// operator stands for several of the other model.
double filled_height(const Outline& outline, const Placement& placement, Side side) {
  if (placement.is_frame) return sizes::frame_title;
  if (!outline.item_info(placement.item).sides[side]) return 0;
  if (placement.item.is_group) return placement.area.height;
  const auto rows = std::views::reverse(outline.blocks[placement.item.index].rows);
  const auto last =
      std::ranges::find_if(rows, [&](const Sides<std::size_t>& row) { return row[side] != none; });
  return placement.area.height - (sizes::row * static_cast<double>(last - rows.begin()));
}

}  // namespace

GraphView::GraphView(Session& session, Selection& selection)
    : session_(session), selection_(selection) {
  setObjectName("graphs");
  setAccessibleName("Graphs");
  setFrameShape(QFrame::NoFrame);
  setMinimumSize(320, 180);
  setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);  // The overview strip stands in for it.
  viewport()->setMouseTracking(true);
  viewport()->setAttribute(Qt::WA_OpaquePaintEvent);

  const auto repaint = [this] { viewport()->update(); };
  connect(&session, &Session::drawing_changed, this, &GraphView::keep_place);
  connect(&session, &Session::looks_changed, this, repaint);
  connect(&session, &Session::notes_changed, this, repaint);
  connect(&session, &Session::replaced, this, [this](const std::optional<View>& view) {
    if (!view) return;
    camera_.restore(rectangle(view->area), view->zoom);
    after_move();
  });
  connect(&selection, &Selection::highlights_changed, this, repaint);
  connect(&selection, &Selection::selected, this, &GraphView::describe_selection);
  connect(&selection, &Selection::wants_in_view, this, &GraphView::bring_into_view);
}

Area GraphView::visible_area() const {
  const QRectF area = camera_.visible();
  return {area.x(), area.y(), area.width(), area.height()};
}

QRectF GraphView::pane_area(Side side) const {
  return {QPointF(side == Candidate ? camera_.pane().width() : 0, heading_height), camera_.pane()};
}

QPointF GraphView::to_widget(Side side, QPointF point) const {
  return pane_area(side).topLeft() + camera_.to_pane(point);
}

QPointF GraphView::in_pane(QPointF position) const {
  return position -
         pane_area(position.x() < camera_.pane().width() ? Reference : Candidate).topLeft();
}

std::optional<Item> GraphView::item_at(QPointF position) const {
  if (scene().is_empty() || position.y() < heading_height) return std::nullopt;
  const QPointF point = camera_.to_drawing(in_pane(position));
  const Placement* placement = scene().drawing().placement_at({point.x(), point.y()});
  return placement != nullptr ? std::optional(placement->item) : std::nullopt;
}

void GraphView::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(viewport());
  const Theme& theme = scene().theme();
  painter.fillRect(viewport()->rect(), theme.canvas);
  if (scene().is_empty()) return;
  for (const Side side : scene().sides()) {
    const QRectF pane = pane_area(side);
    painter.save();
    painter.setClipRect(pane.toRect());
    // On whole pixels, so that edges and glyphs do not shimmer as the view moves.
    const QPointF origin = to_widget(side, {});
    painter.translate(std::round(origin.x()), std::round(origin.y()));
    painter.scale(camera_.zoom(), camera_.zoom());
    paint_graph({painter, text_painter_, scene(), side, camera_.zoom()},
                camera_.visible().adjusted(-2, -2, 2, 2), selection_.highlights());
    painter.restore();

    const QRectF heading(pane.left(), 0, pane.width(), heading_height);
    painter.fillRect(heading, theme.window);
    painter.fillRect(heading.adjusted(0, heading_height - 1, 0, 0), theme.border);
    if (side == Candidate) {
      painter.fillRect(QRectF(pane.left(), 0, 1, pane.bottom()), theme.border);
    }
    painter.setRenderHint(QPainter::Antialiasing);
    paint_heading({painter, text_painter_, scene(), side, 1}, heading);
    painter.setRenderHint(QPainter::Antialiasing, false);
  }
  if (scene().outline().is_alone()) return;
  const Highlights& highlights = selection_.highlights();
  painter.setClipRect(viewport()->rect().adjusted(0, heading_height, 0, 0));
  if (highlights.hovered != highlights.selected) paint_band(painter, highlights.hovered, 24);
  paint_band(painter, highlights.selected, 46);
}

// Joins the item's two cards across the gutter.
void GraphView::paint_band(QPainter& painter, std::optional<Item> item, int opacity) const {
  const Placement* placement =
      item ? scene().drawing().placement_showing(scene().outline(), *item) : nullptr;
  if (placement == nullptr || !camera_.visible().intersects(rectangle(placement->area))) return;
  const Area& area = placement->area;
  const double gutter = camera_.pane().width();
  QPolygonF band;
  for (const Side side : both_sides) {
    QPointF top = to_widget(side, {side == Reference ? area.right() + 2 : area.x - 2, area.y});
    top.rx() = side == Reference ? std::min(top.x(), gutter) : std::max(top.x(), gutter);
    const QPointF bottom =
        top + QPointF(0, filled_height(scene().outline(), *placement, side) * camera_.zoom());
    band << (side == Reference ? QPolygonF{bottom, top} : QPolygonF{top, bottom});
  }
  QColor colour = scene().theme().accent;
  colour.setAlpha(opacity);
  painter.setRenderHint(QPainter::Antialiasing, band[0].y() != band[3].y());
  painter.setPen(Qt::NoPen);
  painter.setBrush(colour);
  painter.drawConvexPolygon(band);
}

void GraphView::fit_pane() {
  const double panes = scene().is_empty() ? 1 : static_cast<double>(scene().sides().size());
  camera_.set_pane({std::ceil(viewport()->width() / panes), viewport()->height() - heading_height});
}

void GraphView::resizeEvent(QResizeEvent* /*event*/) {
  // Another panel may resize the graphs before they have heard of a new outline.
  const std::optional<Item> led_to =
      led_in_.lock() == scene().diagram.outline ? led_to_ : std::nullopt;
  const bool untouched = untouched_ || led_to;
  fit_pane();
  if (untouched) camera_.reset();
  after_move();
  untouched_ = untouched;
  if (led_to) bring_into_view(*led_to);
}

void GraphView::after_move() {
  untouched_ = false;
  led_to_.reset();
  const QScopedValueRollback guard(setting_bars_, true);
  const QRectF centre_limits = camera_.centre_limits();
  const auto set = [&](QScrollBar* bar, double low, double high, double value, double page) {
    const auto pixels = [&](double length) {
      return static_cast<int>(std::lround(length * camera_.zoom()));
    };
    // A bar that is being dragged keeps its range, or it would slip under the pointer.
    if (!bar->isSliderDown()) bar->setRange(pixels(low), pixels(high));
    bar->setPageStep(static_cast<int>(page));
    bar->setSingleStep(static_cast<int>(scroll_step));
    bar->setValue(pixels(value));
  };
  set(horizontalScrollBar(), centre_limits.left(), centre_limits.right(), camera_.centre().x(),
      camera_.pane().width());
  set(verticalScrollBar(), centre_limits.top(), centre_limits.bottom(), camera_.centre().y(),
      camera_.pane().height());
  viewport()->update();
  emit moved();
}

void GraphView::scrollContentsBy(int /*dx*/, int /*dy*/) {
  if (setting_bars_) return;
  camera_.move_to(QPointF(horizontalScrollBar()->value(), verticalScrollBar()->value()) /
                  camera_.zoom());
  after_move();
}

void GraphView::pan(QPointF pixels) {
  camera_.move_to(camera_.centre() + (pixels / camera_.zoom()));
  after_move();
}

void GraphView::zoom_to(double zoom) {
  camera_.zoom_to(zoom, camera_.to_pane(camera_.centre()));
  after_move();
}

void GraphView::fit_width() {
  camera_.fit_width();
  after_move();
}

void GraphView::scroll_to(double y) { pan({0, (y - camera_.centre().y()) * camera_.zoom()}); }

// Keeps one placement at the same place on screen through a new layout: the module that was opened
// or closed, or else the selection, or else the placement nearest to the middle.
void GraphView::keep_place(const Scene& before, std::optional<Item> anchor) {
  const bool starts_over = before.is_empty() || (untouched_ && !anchor);
  const Placement* was = nullptr;
  if (!starts_over) {
    const QRectF seen = camera_.visible();
    const std::optional<Item> selected = selection_.item();
    if (!anchor && selected) anchor = before.outline().translate(scene().outline(), *selected);
    if (anchor) was = before.drawing().placement_showing(before.outline(), *anchor);
    if (was == nullptr || !seen.intersects(rectangle(was->area))) {
      was = nearest_placement(before.drawing(), seen.center());
    }
  }
  fit_pane();
  camera_.set_drawing({scene().drawing().width, scene().drawing().height});
  const auto item =
      was != nullptr ? scene().outline().translate(before.outline(), was->item) : std::nullopt;
  const Placement* now =
      item ? scene().drawing().placement_showing(scene().outline(), *item) : nullptr;
  if (starts_over) {
    camera_.reset();
  } else if (now == nullptr) {
    camera_.restore(camera_.visible(), camera_.zoom());
  } else {
    QPointF spot = camera_.to_pane(top_centre(*was));
    // A module that closes while its top is out of view would otherwise vanish.
    if (was->is_frame && !now->is_frame) spot.setY(std::max(spot.y(), 8.0));
    camera_.pin(top_centre(*now), spot);
  }
  after_move();
  untouched_ = starts_over;
}

void GraphView::bring_into_view(Item item) {
  const Placement* placement = scene().drawing().placement_showing(scene().outline(), item);
  if (placement == nullptr) return;
  const bool untouched = untouched_;
  camera_.show(
      rectangle(placement->area).adjusted(-4, -sizes::wire_label_room, 18, sizes::wire_label_room));
  after_move();
  if (untouched) led_to_ = item;
  led_in_ = scene().diagram.outline;
}

void GraphView::wheelEvent(QWheelEvent* event) {
  if (event->modifiers().testFlag(Qt::ControlModifier)) {
    camera_.zoom_to(camera_.zoom() * std::pow(1.2, event->angleDelta().y() / 120.0),
                    in_pane(event->position()));
    after_move();
    return;
  }
  QPointF delta =
      event->pixelDelta().isNull() ? QPointF(event->angleDelta()) * 0.8 : event->pixelDelta();
  if (event->modifiers().testFlag(Qt::ShiftModifier) && delta.x() == 0) delta = delta.transposed();
  pan(-delta);
}

void GraphView::mousePressEvent(QMouseEvent* event) {
  if (event->button() == Qt::BackButton || event->button() == Qt::ForwardButton) {
    selection_.step_history(event->button() == Qt::BackButton ? -1 : 1);
  } else if (event->button() == Qt::RightButton) {
    if (const auto item = item_at(event->position())) selection_.select(item);
  } else {
    pressed_at_ = event->position();
  }
}

void GraphView::mouseMoveEvent(QMouseEvent* event) {
  if (!pressed_at_) {
    selection_.hover(item_at(event->position()));
    return;
  }
  const QPointF moved_by = event->position() - *pressed_at_;
  if (!dragging_ && moved_by.manhattanLength() < QApplication::startDragDistance()) return;
  dragging_ = true;
  viewport()->setCursor(Qt::ClosedHandCursor);
  pressed_at_ = event->position();
  pan(-moved_by);
}

void GraphView::mouseReleaseEvent(QMouseEvent* event) {
  if (pressed_at_ && !dragging_ && event->button() == Qt::LeftButton) {
    selection_.select(item_at(event->position()));
  }
  pressed_at_.reset();
  dragging_ = false;
  viewport()->unsetCursor();
}

void GraphView::mouseDoubleClickEvent(QMouseEvent* event) {
  const std::optional<Item> item = item_at(event->position());
  if (event->button() != Qt::LeftButton || !item) {
    mousePressEvent(event);
    return;
  }
  selection_.select(item);
  act_on_selection(Qt::Key_Return);
}

void GraphView::select_next(int direction) {
  const Drawing& drawing = scene().drawing();
  const std::optional<Item> item = selection_.item();
  const Placement* placement = item ? drawing.placement_showing(scene().outline(), *item) : nullptr;
  if (placement != nullptr) {
    const auto next = std::clamp(placement - drawing.placements.data() + direction,
                                 std::ptrdiff_t{0}, std::ssize(drawing.placements) - 1);
    placement = &drawing.placements[static_cast<std::size_t>(next)];
  } else {
    placement = nearest_placement(drawing, {camera_.centre().x(), camera_.visible().top()});
  }
  if (placement != nullptr) selection_.go_to(placement->item);
}

// As in a tree view: Right opens a module, Left closes it or goes to the parent, and Enter toggles.
bool GraphView::act_on_selection(int key) {
  const std::optional<Item> item = selection_.item();
  const bool toggles = key == Qt::Key_Return || key == Qt::Key_Enter || key == Qt::Key_Space;
  if (!item || (!toggles && key != Qt::Key_Left && key != Qt::Key_Right)) return false;
  const bool is_open = item->is_group && scene().diagram.expansion[item->index];
  const std::size_t parent = scene().outline().item_info(*item).parent;
  if (key == Qt::Key_Left && !is_open) {
    if (parent != 0) selection_.go_to({true, parent});
  } else if (item->is_group) {
    session_.set_open(item->index, toggles ? !is_open : key == Qt::Key_Right);
  }
  return true;
}

void GraphView::keyPressEvent(QKeyEvent* event) {
  if (scene().is_empty()) return;
  const int key = event->key();
  const bool selects = !event->modifiers().testFlag(Qt::ShiftModifier);
  if (selects && (key == Qt::Key_Up || key == Qt::Key_Down)) {
    select_next(key == Qt::Key_Up ? -1 : 1);
  } else if (key == Qt::Key_Home || key == Qt::Key_End) {
    scroll_to(key == Qt::Key_Home ? 0 : scene().drawing().height);
  } else if (key == Qt::Key_Escape) {
    selection_.select({});
  } else if (!selects || !act_on_selection(key)) {
    QAbstractScrollArea::keyPressEvent(event);
  }
}

QString GraphView::help_at(QPointF position) const {
  if (const std::optional<Item> item = item_at(position)) return item_help(scene(), *item);
  const bool is_on_output = !scene().is_empty() && position.y() < heading_height &&
                            position.x() > camera_.pane().width() &&
                            scene().outline().report->samples > 0;
  return is_on_output ? plain(figure::output_sqnr.help) : QString();
}

bool GraphView::viewportEvent(QEvent* event) {
  if (event->type() == QEvent::Leave) selection_.hover({});
  if (const auto* help = dynamic_cast<QHelpEvent*>(event);
      help != nullptr && event->type() == QEvent::ToolTip) {
    const QString text = help_at(help->pos());
    QToolTip::showText(help->globalPos(), text.isEmpty() ? text : tooltip(text), viewport());
    return true;
  }
  if (const auto* pinch = dynamic_cast<QNativeGestureEvent*>(event);
      pinch != nullptr && pinch->gestureType() == Qt::ZoomNativeGesture) {
    camera_.zoom_to(camera_.zoom() * (1 + pinch->value()), in_pane(pinch->position()));
    after_move();
    return true;
  }
  return QAbstractScrollArea::viewportEvent(event);
}

void GraphView::describe_selection() {
  const std::optional<Item> item = selection_.item();
  setAccessibleDescription(item ? item_summary(scene(), *item) : QString());
}

}  // namespace twinlens
