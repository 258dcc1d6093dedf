// The widget for every table.
#pragma once

#include <QAbstractTableModel>
#include <QPaintEvent>
#include <QTableView>
#include "core/diagram/outline.h"
#include "ui/session/selection.h"
#include "ui/window/panels/rows.h"

namespace twinlens {

// Presents `Rows` to Qt, and sorts them.
class RowsModel : public QAbstractTableModel {
 public:
  RowsModel(const Session& session, QObject* parent)
      : QAbstractTableModel(parent), session_(session) {}

  // Replaces the contents. The rows must have been made from the session's outline.
  void set_rows(Rows rows);
  // The contents, unsorted.
  const Rows& rows() const { return rows_; }
  // The block that a row on screen stands for, or `none`.
  std::size_t block_at(int row) const { return rows_.blocks[index_at(row)]; }
  // The index in `rows()` of a row on screen.
  std::size_t index_at(int row) const { return order_[static_cast<std::size_t>(row)]; }
  // The row on screen that `rows()` marks as chosen, or -1.
  int chosen_row() const;
  // The first row on screen that stands for the item, or -1.
  int row_of(Item item) const;

  int rowCount(const QModelIndex& parent) const override;
  int columnCount(const QModelIndex& parent) const override;
  QVariant data(const QModelIndex& index, int role) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
  // For figures, ascending means worst first. Rows without the figure come last in either order.
  void sort(int column, Qt::SortOrder order) override;

 private:
  void arrange();

  const Session& session_;
  std::shared_ptr<const Outline> outline_;
  Rows rows_;
  std::vector<std::size_t> order_;
  int column_ = -1;
  Qt::SortOrder direction_ = Qt::AscendingOrder;
};

// A table that follows the session, and keeps its current row and the window's selection the same.
class RowsView : public QTableView {
 public:
  // `name` is the object name, and a plural noun for screen readers. `make_rows` is called for each
  // new outline.
  RowsView(const QString& name, std::function<Rows(const Outline&)> make_rows, Session& session,
           Selection& selection);
  QSize sizeHint() const override { return {700, 160}; }
  // Tells the table whether the user can see it. Qt counts a widget behind another dock's tab as
  // visible, so the dock has to say.
  void set_on_show(bool is_on_show);

 protected:
  void keyPressEvent(QKeyEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;

 private:
  void follow_session();
  void fit_columns();
  void show_selection();
  void choose(const QModelIndex& index);

  std::function<Rows(const Outline&)> make_rows_;
  const Session& session_;
  Selection& selection_;
  RowsModel* rows_;
  std::vector<int> widths_;  // By column: what its contents need, or 0 if it is hidden.
  bool is_syncing_ = false;
  bool is_on_show_ = false;
  bool is_stale_ = false;  // A hidden table is filled only when it is shown.
};

}  // namespace twinlens
