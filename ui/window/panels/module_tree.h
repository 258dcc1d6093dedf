// The tree in the Modules panel.
#pragma once

#include <QAbstractItemModel>
#include <QTreeView>

#include "ui/session/selection.h"

namespace twinlens {

// Presents the outline to Qt as a tree of modules and pairs, each with the worst SQNR inside it.
class ModuleModel : public QAbstractItemModel {
 public:
  ModuleModel(const Session& session, QObject* parent)
      : QAbstractItemModel(parent), session_(session) {}

  // Resets the tree to the session's outline.
  void follow_session();
  // The item's index in the tree.
  QModelIndex index_of(Item item, int column = 0) const;
  // The item at an index. The invalid index stands for the whole model.
  static Item item_at(const QModelIndex& index);

  QModelIndex index(int row, int column, const QModelIndex& parent) const override;
  QModelIndex parent(const QModelIndex& child) const override;
  int rowCount(const QModelIndex& parent) const override;
  int columnCount(const QModelIndex& /*parent*/) const override { return 2; }
  QVariant data(const QModelIndex& index, int role) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

 private:
  const Session& session_;
  std::shared_ptr<const Outline> outline_;
};

// Shows the `ModuleModel`, and keeps its current row and the window's selection the same.
class ModuleTree : public QTreeView {
 public:
  ModuleTree(Session& session, Selection& selection);

  QSize sizeHint() const override { return {250, 300}; }

 private:
  void follow_outline(const Scene& before);
  void show_selection();

  Session& session_;
  Selection& selection_;
  ModuleModel* modules_;
  bool is_syncing_ = false;
};

}  // namespace twinlens
