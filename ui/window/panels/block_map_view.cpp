#include "ui/window/panels/block_map_view.h"

#include <QHelpEvent>
#include <QScrollBar>
#include <QToolTip>
#include <numbers>

#include "ui/paint/text.h"

namespace twinlens {
namespace {

constexpr std::size_t most_rows_in_view = 32;
constexpr double widest_name = 120;
constexpr double widest_cell = 46;
constexpr double caption_height = 18;

}  // namespace

BlockMapView::BlockMapView(const Session& session, Selection& selection)
    : session_(session), selection_(selection) {
  setObjectName("block_map");
  setAccessibleName("Map of repeated blocks");
  setFrameShape(NoFrame);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  viewport()->setCursor(Qt::PointingHandCursor);
  connect(&session, &Session::looks_changed, this, &BlockMapView::follow_scene);
  connect(&selection, &Selection::selected, this, &BlockMapView::follow_selection);
}

void BlockMapView::follow_scene() {
  const Scene& scene = session_.scene();
  figures_.reset();
  outline_.reset();
  if (scene.is_empty() || scene.outline().block_map.rows.empty()) return;
  outline_ = scene.diagram.outline;
  figures_.emplace(*outline_, scene.colouring->mode().key, scene.bands);
  const auto width_of = [this](const std::string& name) {
    return std::min(text_painter_.width(plain(name), TextStyle::Small), widest_name);
  };
  left_ = 6 + width_of(std::ranges::max_element(map().rows, {}, [](const BlockMap::Row& row) {
                         return row.name.size();
                       })->name);
  // The columns' names stand at 45 degrees.
  top_ = caption_height + 12 +
         (std::ranges::max(map().columns | std::views::transform(width_of)) / std::numbers::sqrt2);
  row_height_ = map().rows.size() > 16 ? 15 : 21;
  setFixedHeight(static_cast<int>(std::ceil(
      top_ + (row_height_ * static_cast<double>(std::min(map().rows.size(), most_rows_in_view))))));
  fit();
  follow_selection();
}

void BlockMapView::fit() {
  if (!outline_) return;
  const auto rows = static_cast<int>(map().rows.size());
  verticalScrollBar()->setRange(0, std::max(rows - static_cast<int>(most_rows_in_view), 0));
  verticalScrollBar()->setPageStep(most_rows_in_view);
}

void BlockMapView::follow_selection() {
  if (!outline_ || outline_ != session_.scene().diagram.outline) return;
  const std::optional<Item> item = selection_.item();
  current_ = item && !item->is_group ? map().cell_of(item->index) : std::nullopt;
  setAccessibleDescription(current_ ? describe(*current_) : QString());
  if (current_) {
    const auto row = static_cast<int>(current_->row);
    verticalScrollBar()->setValue(std::clamp(verticalScrollBar()->value(),
                                             row + 1 - static_cast<int>(most_rows_in_view), row));
  }
  viewport()->update();
}

QRectF BlockMapView::cell_area(BlockMap::Cell cell) const {
  const double width = std::min(
      std::floor((viewport()->width() - left_) / static_cast<double>(map().columns.size())),
      widest_cell);
  const double row = static_cast<double>(cell.row) - verticalScrollBar()->value();
  return {std::round(left_) + (width * static_cast<double>(cell.column)),
          std::floor(top_) + (row_height_ * row), width, row_height_};
}

// The column is `none` over a row's name.
std::optional<BlockMap::Cell> BlockMapView::cell_at(QPointF position) const {
  if (!outline_ || position.y() < top_) return std::nullopt;
  const QRectF first = cell_area({});
  const QPointF offset = position - first.topLeft();
  const BlockMap::Cell cell{
      static_cast<std::size_t>(offset.y() / first.height()),
      offset.x() < 0 ? none : static_cast<std::size_t>(offset.x() / std::max(first.width(), 1.0))};
  const bool is_inside = cell.row < map().rows.size() && cell.column + 1 <= map().columns.size();
  return is_inside ? std::optional(cell) : std::nullopt;
}

std::optional<BlockFigures::Figure> BlockMapView::figure_at(BlockMap::Cell cell) const {
  if (!figures_ || cell.column == none || map().rows[cell.row].cells[cell.column].empty()) {
    return std::nullopt;
  }
  return figures_->worst_of(map().rows[cell.row].cells[cell.column]);
}

QString BlockMapView::describe(BlockMap::Cell cell) const {
  const std::optional<BlockFigures::Figure> figure = figure_at(cell);
  if (!figure || !figures_) return {};
  const std::size_t count = map().rows[cell.row].cells[cell.column].size();
  return plain(outline_->blocks[figure->block].name) +
         (count > 1 ? QString(", the worst of %1 other layers\n").arg(count) : "\n") +
         plain(figures_->mode().title) + ": " + plain(figure->text);
}

void BlockMapView::paint_titles(QPainter& painter) {
  const Theme& theme = session_.scene().theme();
  for (std::size_t column = 0; column < map().columns.size(); ++column) {
    painter.save();
    painter.translate(cell_area({0, column}).center().x(), top_ - 6);
    painter.rotate(45);
    const bool is_current = current_ && current_->column == column;
    text_painter_.draw(painter, QRectF(-widest_name, -7, widest_name, 14),
                       plain(map().columns[column]), TextStyle::Small,
                       is_current ? theme.text : theme.muted, Qt::AlignRight, Qt::ElideMiddle);
    painter.restore();
  }
}

void BlockMapView::paintEvent(QPaintEvent* /*event*/) {
  if (!figures_) return;
  const Theme& theme = session_.scene().theme();
  QPainter painter(viewport());
  painter.setRenderHint(QPainter::Antialiasing);
  const bool is_in_db = figures_->mode().title.find("SQNR") != std::string_view::npos;
  text_painter_.draw(
      painter, QRectF(0, 0, viewport()->width(), caption_height),
      plain(figures_->mode().title) + (is_in_db ? ", in dB" : "") + ". Click a cell to go there.",
      TextStyle::Small, hasFocus() ? theme.accent : theme.muted);
  paint_titles(painter);
  const auto first = static_cast<std::size_t>(verticalScrollBar()->value());
  for (std::size_t row = first; row < std::min(first + most_rows_in_view, map().rows.size());
       ++row) {
    text_painter_.draw(painter, QRectF(0, cell_area({row, 0}).top(), left_ - 4, row_height_),
                       plain(map().rows[row].name), TextStyle::Small,
                       current_ && current_->row == row ? theme.text : theme.muted, Qt::AlignLeft,
                       Qt::ElideLeft);
    for (std::size_t column = 0; column < map().columns.size(); ++column) {
      const std::optional<BlockFigures::Figure> figure = figure_at({row, column});
      if (!figure) continue;
      const QRectF area = cell_area({row, column}).adjusted(0.5, 0.5, -0.5, -0.5);
      const bool is_current = current_ == BlockMap::Cell{row, column};
      painter.setPen(is_current ? QPen(theme.text, 2) : QPen(Qt::NoPen));
      painter.setBrush(theme.strong(figure->tone));
      painter.drawRoundedRect(is_current ? area.adjusted(0.5, 0.5, -0.5, -0.5) : area, 2.5, 2.5);
      text_painter_.draw(painter, area, plain(figure->brief), TextStyle::Small,
                         theme.text_on(figure->tone), Qt::AlignHCenter);
    }
  }
}

void BlockMapView::mousePressEvent(QMouseEvent* event) {
  const std::optional<BlockMap::Cell> cell = cell_at(event->position());
  if (!cell || event->button() != Qt::LeftButton) return;
  if (cell->column == none) {
    selection_.go_to({true, map().rows[cell->row].group});
  } else if (const auto figure = figure_at(*cell)) {
    selection_.go_to({false, figure->block});
  }
}

// An arrow key goes to the next cell in its direction that holds a layer.
void BlockMapView::keyPressEvent(QKeyEvent* event) {
  static const std::map<int, BlockMap::Cell> steps{{Qt::Key_Up, {none, 0}},
                                                   {Qt::Key_Down, {1, 0}},
                                                   {Qt::Key_Left, {0, none}},
                                                   {Qt::Key_Right, {0, 1}}};
  const auto step = steps.find(event->key());
  if (!outline_ || step == steps.end()) {
    QAbstractScrollArea::keyPressEvent(event);
    return;
  }
  // Adding `none` wraps round to one less.
  const auto after = [&](BlockMap::Cell cell) {
    return BlockMap::Cell{cell.row + step->second.row, cell.column + step->second.column};
  };
  for (BlockMap::Cell cell = current_ ? after(*current_) : BlockMap::Cell();
       cell.row < map().rows.size() && cell.column < map().columns.size(); cell = after(cell)) {
    if (const auto figure = figure_at(cell)) {
      selection_.go_to({false, figure->block});
      return;
    }
  }
}

bool BlockMapView::viewportEvent(QEvent* event) {
  const auto* help = event->type() == QEvent::ToolTip ? dynamic_cast<QHelpEvent*>(event) : nullptr;
  if (help == nullptr || !figures_) return QAbstractScrollArea::viewportEvent(event);
  const std::optional<BlockMap::Cell> cell = cell_at(help->pos());
  const QString text = (cell ? describe(*cell) : QString()) + "\n\n" + plain(figures_->mode().help);
  QToolTip::showText(help->globalPos(), tooltip(text.trimmed()), viewport());
  return true;
}

}  // namespace twinlens
