#include "ui/window/pair_table_view.h"

#include <QHeaderView>
#include <algorithm>
#include <numeric>

#include <QScopedValueRollback>
#include "core/report/pair_table.h"
#include "ui/paint/text.h"
#include "ui/window/figure_delegate.h"

namespace twinlens {
namespace {

const Column& column_at(int index) { return pair_columns()[static_cast<std::size_t>(index)]; }

std::vector<std::size_t> sorted(const Comparison& comparison, int index, bool descending) {
  const Column& column = column_at(index);
  std::vector<std::size_t> order(comparison.pairs.size());
  std::iota(order.begin(), order.end(), 0);
  auto ranked = order.end();
  if (index == sqnr_column) {
    order = worst_first(comparison);
    ranked = std::ranges::stable_partition(order, [&](std::size_t at) {
               return !column.text(comparison.pairs[at]).empty();
             }).begin();
  } else if (column.rank != nullptr) {
    std::vector<std::optional<double>> ranks;
    ranks.reserve(order.size());
    for (const Pair& pair : comparison.pairs) ranks.push_back(column.rank(pair));
    ranked = std::ranges::stable_partition(order, [&](std::size_t at) {
               return ranks[at].has_value();
             }).begin();
    std::ranges::stable_sort(order.begin(), ranked, {}, [&](std::size_t at) { return ranks[at]; });
  } else if (index > 0) {  // Names stay in the model's order, which says more than the alphabet's.
    std::vector<std::string> texts;
    texts.reserve(order.size());
    for (const Pair& pair : comparison.pairs) texts.push_back(column.text(pair));
    std::ranges::stable_sort(order, {},
                             [&](std::size_t at) -> const std::string& { return texts[at]; });
  }
  if (descending) std::reverse(order.begin(), ranked);
  return order;
}

}  // namespace

void PairModel::follow_session() { sort(column_, direction_); }

void PairModel::sort(int column, Qt::SortOrder order) {
  beginResetModel();
  outline_ = session_.scene().stage.outline;
  column_ = std::max(column, 0);
  direction_ = order;
  if (outline_) order_ = sorted(outline_->comparison(), column_, order == Qt::DescendingOrder);
  endResetModel();
}

std::size_t PairModel::block_at(int row) const {
  return outline_->block_of_pair[order_[static_cast<std::size_t>(row)]];
}

int PairModel::row_of(Item item) const {
  if (item.is_group || outline_->pair(item.index) == nullptr) return -1;
  return static_cast<int>(std::ranges::find(order_, outline_->blocks[item.index].index) -
                          order_.begin());
}

int PairModel::rowCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(order_.size());
}

int PairModel::columnCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(pair_columns().size());
}

QVariant PairModel::data(const QModelIndex& index, int role) const {
  if (!index.isValid()) return {};
  const Pair& pair = *outline_->pair(block_at(index.row()));
  const Column& column = column_at(index.column());
  const Measurement* measurement = index.column() == sqnr_column ? worst_result(pair) : nullptr;
  if (role == Qt::DisplayRole) return plain(column.text(pair));
  if (role == Qt::TextAlignmentRole) {
    return QVariant::fromValue(Qt::AlignVCenter |
                               (column.rank != nullptr ? Qt::AlignRight : Qt::AlignLeft));
  }
  if (role == tone_role && measurement != nullptr) {
    return plain(sqnr_tone(measurement, session_.scene().bands));
  }
  if (role != Qt::ToolTipRole) return {};
  const std::string more = measurement != nullptr ? caveat(*measurement) : "";
  return tooltip(plain(more.empty() ? pair.name : more));
}

QVariant PairModel::headerData(int section, Qt::Orientation orientation, int role) const {
  if (orientation != Qt::Horizontal || section < 0 || section >= columnCount({})) return {};
  const Column& column = column_at(section);
  if (role == Qt::TextAlignmentRole) {
    return QVariant::fromValue(Qt::AlignVCenter |
                               (column.rank != nullptr ? Qt::AlignHCenter : Qt::AlignLeft));
  }
  if (role == Qt::ToolTipRole) return plain(column.help);
  return role == Qt::DisplayRole ? plain(column.title) : QVariant();
}

PairTableView::PairTableView(Session& session, Selection& selection)
    : selection_(selection), pairs_(new PairModel(session, this)) {
  setObjectName("pairs");
  setAccessibleName("Table of pairs");
  QTableView::setModel(pairs_);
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
  verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 6);
  horizontalHeader()->setHighlightSections(false);
  horizontalHeader()->setResizeContentsPrecision(40);
  horizontalHeader()->setStretchLastSection(true);
  horizontalHeader()->setMinimumSectionSize(56);
  sortByColumn(sqnr_column, Qt::AscendingOrder);
  setSortingEnabled(true);

  connect(&session, &Session::outline_changed, this, [this, &session] {
    pairs_->follow_session();
    const Outline& outline = session.scene().outline();
    for (int column = 1; column < pairs_->columnCount({}); ++column) {
      const bool is_figure = column_at(column).rank != nullptr;
      setColumnHidden(column,
                      outline.is_alone() ? column > 1 : is_figure && outline.report->samples == 0);
      setColumnWidth(
          column, std::max(sizeHintForColumn(column), horizontalHeader()->sectionSizeHint(column)));
    }
    setColumnWidth(0, std::clamp(sizeHintForColumn(0), 140, 270));
  });
  connect(&session, &Session::looks_changed, this, [this] { viewport()->update(); });
  connect(pairs_, &PairModel::modelReset, this, &PairTableView::show_selection);
  connect(&selection, &Selection::selected, this, &PairTableView::show_selection);
  connect(selectionModel(), &QItemSelectionModel::selectionChanged, this,
          [this](const QItemSelection& rows) {
            if (!following_ && !rows.isEmpty()) {
              selection_.go_to({false, pairs_->block_at(rows.front().top())});
            }
          });
}

void PairTableView::show_selection() {
  const QScopedValueRollback guard(following_, true);
  const std::optional<Item> item = selection_.item();
  const int row = item ? pairs_->row_of(*item) : -1;
  if (row < 0) {
    clearSelection();
    return;
  }
  selectRow(row);
  scrollTo(currentIndex());
}

}  // namespace twinlens
