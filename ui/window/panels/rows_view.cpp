#include "ui/window/panels/rows_view.h"

#include <QHeaderView>
#include <QItemSelection>
#include <QItemSelectionModel>
#include <QPaintEvent>
#include <QPainter>
#include <QScopedValueRollback>
#include <QShowEvent>
#include <QTableView>
#include <algorithm>
#include <numeric>
#include "core/text/wording.h"
#include "ui/paint/text.h"
#include "ui/session/selection.h"
#include "ui/window/panels/figure_delegate.h"
#include "ui/window/panels/rows.h"

namespace twinlens {

namespace {

constexpr int narrowest_name = 130;
constexpr int widest_column = 460;

bool is_figure(const Rows::Column& column) { return column.rank || column.measurement; }

}  // namespace

void RowsModel::set_rows(Rows rows) {
  beginResetModel();
  rows_ = std::move(rows);
  outline_ = session_.scene().diagram.outline;
  arrange();
  endResetModel();
}

void RowsModel::sort(int column, Qt::SortOrder order) {
  beginResetModel();
  column_ = column;
  direction_ = order;
  arrange();
  endResetModel();
}

void RowsModel::arrange() {
  order_.resize(rows_.blocks.size());
  std::iota(order_.begin(), order_.end(), 0);
  if (column_ < 0 || column_ >= columnCount({})) return;
  const Rows::Column& column = rows_.columns[static_cast<std::size_t>(column_)];
  auto ranked = order_.end();
  if (column.rank) {
    std::vector<std::optional<double>> ranks(order_.size());
    std::ranges::transform(order_, ranks.begin(), column.rank);
    ranked = std::ranges::stable_partition(order_, [&](std::size_t at) {
               return ranks[at].has_value();
             }).begin();
    std::ranges::stable_sort(order_.begin(), ranked, {}, [&](std::size_t at) { return ranks[at]; });
  } else if (column_ > 0) {
    // The first column holds names, and is left in the model's order.
    std::vector<std::string> texts(order_.size());
    std::ranges::transform(order_, texts.begin(), column.text);
    std::ranges::stable_sort(order_, {},
                             [&](std::size_t at) -> const std::string& { return texts[at]; });
  }
  if (direction_ == Qt::DescendingOrder) std::reverse(order_.begin(), ranked);
}

int RowsModel::row_of(Item item) const {
  const auto found =
      std::ranges::find(order_, item.index, [&](std::size_t at) { return rows_.blocks[at]; });
  return item.is_group || found == order_.end() ? -1 : static_cast<int>(found - order_.begin());
}

int RowsModel::chosen_row() const {
  const auto found = std::ranges::find(order_, rows_.chosen.value_or(none));
  return found == order_.end() ? -1 : static_cast<int>(found - order_.begin());
}

int RowsModel::rowCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(order_.size());
}

int RowsModel::columnCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(rows_.columns.size());
}

QVariant RowsModel::data(const QModelIndex& index, int role) const {
  if (!index.isValid()) return {};
  const std::size_t row = order_[static_cast<std::size_t>(index.row())];
  const Rows::Column& column = rows_.columns[static_cast<std::size_t>(index.column())];
  const Measurement* measurement = column.measurement ? column.measurement(row) : nullptr;
  if (role == Qt::DisplayRole) return plain(column.text(row));
  if (role == Qt::DecorationRole && index.column() == 0 && rows_.picture) return rows_.picture(row);
  if (role == Qt::TextAlignmentRole) {
    return QVariant::fromValue(Qt::AlignVCenter |
                               (is_figure(column) ? Qt::AlignRight : Qt::AlignLeft));
  }
  if (role == tone_role && measurement != nullptr) {
    return plain(sqnr_tone(measurement, session_.scene().bands));
  }
  if (role != Qt::ToolTipRole) return {};
  if (rows_.row_help) return tooltip(plain(rows_.row_help(row)));
  if (!is_figure(column)) return tooltip(plain(column.text(row)));
  const std::string more = measurement != nullptr ? caveat(*measurement) : "";
  return tooltip(more.empty() ? column.help : plain(capitalised(more)) + ".\n\n" + column.help);
}

QVariant RowsModel::headerData(int section, Qt::Orientation orientation, int role) const {
  if (orientation != Qt::Horizontal || section < 0 || section >= columnCount({})) return {};
  const Rows::Column& column = rows_.columns[static_cast<std::size_t>(section)];
  if (role == Qt::TextAlignmentRole) {
    return QVariant::fromValue(Qt::AlignVCenter |
                               (is_figure(column) ? Qt::AlignRight : Qt::AlignLeft));
  }
  if (role == Qt::ToolTipRole) return tooltip(column.help);
  return role == Qt::DisplayRole ? column.title : QVariant();
}

RowsView::RowsView(const QString& name, std::function<Rows(const Outline&)> make_rows,
                   Session& session, Selection& selection)
    : make_rows_(std::move(make_rows)),
      session_(session),
      selection_(selection),
      rows_(new RowsModel(session, this)) {
  setObjectName(name);
  setAccessibleName("Table of " + name);
  QTableView::setModel(rows_);
  setItemDelegate(new FigureDelegate(session, this));
  setSelectionBehavior(SelectRows);
  setSelectionMode(SingleSelection);
  setTabKeyNavigation(false);
  setShowGrid(false);
  setWordWrap(false);
  setAlternatingRowColors(true);
  setTextElideMode(Qt::ElideLeft);
  setFrameShape(NoFrame);
  setHorizontalScrollMode(ScrollPerPixel);
  verticalHeader()->hide();
  verticalHeader()->setMinimumSectionSize(1);
  horizontalHeader()->setHighlightSections(false);
  horizontalHeader()->setResizeContentsPrecision(40);
  horizontalHeader()->setMinimumSectionSize(56);
  horizontalHeader()->setSortIndicator(-1, Qt::AscendingOrder);
  setSortingEnabled(true);
  connect(&session, &Session::outline_changed, this, &RowsView::follow_session);
  connect(&session, &Session::looks_changed, this, [this] { viewport()->update(); });
  connect(rows_, &RowsModel::modelReset, this, &RowsView::show_selection);
  connect(&selection, &Selection::selected, this, &RowsView::show_selection);
  connect(this, &QTableView::clicked, this, &RowsView::choose);
  connect(selectionModel(), &QItemSelectionModel::selectionChanged, this,
          [this](const QItemSelection& rows) {
            if (is_syncing_ || rows.isEmpty()) return;
            if (const std::size_t block = rows_->block_at(rows.front().top()); block != none) {
              selection_.go_to({false, block});
            }
          });
}

void RowsView::choose(const QModelIndex& index) {
  if (index.isValid() && rows_->rows().choose) rows_->rows().choose(rows_->index_at(index.row()));
}

void RowsView::keyPressEvent(QKeyEvent* event) {
  if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) choose(currentIndex());
  QTableView::keyPressEvent(event);
}

void RowsView::follow_session() {
  is_stale_ = !is_on_show_;
  widths_.clear();  // Setting the rows may resize the view, which then fits its columns.
  rows_->set_rows(is_stale_ ? Rows() : make_rows_(session_.scene().outline()));
  const Rows& rows = rows_->rows();
  verticalHeader()->setDefaultSectionSize(std::max(fontMetrics().height() + 2, rows.picture_side) +
                                          4);
  if (rows.columns.empty()) return;
  if (horizontalHeader()->sortIndicatorSection() < 0) {
    sortByColumn(rows.sorted_by, Qt::AscendingOrder);
  }
  for (int at = 0; const Rows::Column& column : rows.columns) {
    setColumnHidden(at, column.is_hidden);
    const int wanted = std::max({sizeHintForColumn(at), horizontalHeader()->sectionSizeHint(at),
                                 rows.row_help ? narrowest_name : 0});
    widths_.push_back(column.is_hidden ? 0 : std::min(wanted, widest_column));
    ++at;
  }
  fit_columns();
}

// Long names are shortened so that every figure is in view. Spare room goes to a last column of
// text, or else to the names.
void RowsView::fit_columns() {
  if (widths_.empty()) return;
  std::vector<int> widths = widths_;
  const int spare = viewport()->width() - std::accumulate(widths.begin(), widths.end(), 0);
  const bool ends_in_text =
      !is_figure(rows_->rows().columns.back()) && widths.back() > widths.front() / 2;
  int& flexible = ends_in_text ? widths.back() : widths.front();
  flexible =
      std::max(flexible + (rows_->rows().row_help ? std::min(spare, 0) : spare), narrowest_name);
  for (int at = 0; const int width : widths) setColumnWidth(at++, width);
}

void RowsView::resizeEvent(QResizeEvent* event) {
  QTableView::resizeEvent(event);
  fit_columns();
}

void RowsView::set_on_show(bool is_on_show) {
  is_on_show_ = is_on_show;
  if (is_on_show && is_stale_) follow_session();
}

void RowsView::paintEvent(QPaintEvent* event) {
  QTableView::paintEvent(event);
  if (rows_->rowCount({}) > 0) return;
  QPainter painter(viewport());
  painter.setPen(palette().color(QPalette::PlaceholderText));
  painter.drawText(viewport()->rect(), Qt::AlignCenter | Qt::TextWordWrap,
                   rows_->rows().placeholder);
}

void RowsView::show_selection() {
  const QScopedValueRollback guard(is_syncing_, true);
  const std::optional<Item> item = selection_.item();
  // Several rows may stand for the same block, so the row that was clicked stays selected.
  // During a drag, a row is selected before it is the current one.
  const QItemSelection rows = selectionModel()->selection();
  if (item && !rows.isEmpty() && Item{false, rows_->block_at(rows.front().top())} == item) {
    return;
  }
  int row = rows_->chosen_row();
  if (row < 0 && item) row = rows_->row_of(*item);
  if (row < 0) {
    clearSelection();
    return;
  }
  selectRow(row);
  scrollTo(currentIndex());
}

}  // namespace twinlens
