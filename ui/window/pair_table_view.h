// The table of pairs, worst first until sorted otherwise.
#pragma once

#include <QAbstractTableModel>
#include <QTableView>

#include "ui/session/selection.h"

namespace twinlens {

class PairModel : public QAbstractTableModel {
 public:
  PairModel(const Session& session, QObject* parent)
      : QAbstractTableModel(parent), session_(session) {}

  void follow_session();
  std::size_t block_at(int row) const;
  // -1 for what is no pair.
  int row_of(Item item) const;

  int rowCount(const QModelIndex& parent) const override;
  int columnCount(const QModelIndex& parent) const override;
  QVariant data(const QModelIndex& index, int role) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
  // A figure ascends from worst to best, and pairs that lack it come last either way.
  void sort(int column, Qt::SortOrder order) override;

 private:
  const Session& session_;
  std::shared_ptr<const Outline> outline_;
  std::vector<std::size_t> order_;
  int column_ = 0;
  Qt::SortOrder direction_ = Qt::AscendingOrder;
};

class PairTableView : public QTableView {
 public:
  PairTableView(Session& session, Selection& selection);

  QSize sizeHint() const override { return {700, 160}; }

 private:
  void show_selection();

  Selection& selection_;
  PairModel* pairs_;
  bool following_ = false;
};

}  // namespace twinlens
