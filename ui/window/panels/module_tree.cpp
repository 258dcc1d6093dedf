#include "ui/window/panels/module_tree.h"

#include <QHeaderView>

#include <QScopedValueRollback>
#include "core/text/wording.h"
#include "ui/paint/text.h"
#include "ui/window/graph/item_summary.h"
#include "ui/window/panels/figure_delegate.h"

namespace twinlens {

void ModuleModel::follow_session() {
  beginResetModel();
  outline_ = session_.scene().diagram.outline;
  endResetModel();
}

QModelIndex ModuleModel::index_of(Item item, int column) const {
  if (item == Item{true, 0}) return {};
  return createIndex(static_cast<int>(outline_->item_info(item).position), column,
                     (2 * item.index) + (item.is_group ? 1 : 0));
}

Item ModuleModel::item_at(const QModelIndex& index) {
  return index.isValid() ? Item{index.internalId() % 2 == 1, index.internalId() / 2}
                         : Item{true, 0};
}

QModelIndex ModuleModel::index(int row, int column, const QModelIndex& parent) const {
  if (!hasIndex(row, column, parent)) return {};
  return index_of(outline_->groups[item_at(parent).index].children[static_cast<std::size_t>(row)],
                  column);
}

QModelIndex ModuleModel::parent(const QModelIndex& child) const {
  return child.isValid() ? index_of({true, outline_->item_info(item_at(child)).parent})
                         : QModelIndex();
}

int ModuleModel::rowCount(const QModelIndex& parent) const {
  const Item item = item_at(parent);
  if (!outline_ || !item.is_group || parent.column() > 0) return 0;
  return static_cast<int>(outline_->groups[item.index].children.size());
}

QVariant ModuleModel::data(const QModelIndex& index, int role) const {
  if (!index.isValid()) return {};
  const Item item = item_at(index);
  if (role == Qt::ToolTipRole) return tooltip(item_help(session_.scene(), item));
  const Scene& scene = session_.scene();
  if (index.column() == 0 && role == Qt::DecorationRole && scene.diagram.outline == outline_) {
    const Side side = outline_->item_info(item).sides[Candidate] ? Candidate : Reference;
    return scene.theme().strong(scene.colouring->main_tone(*outline_, side, item));
  }
  if (index.column() == 0) {
    return role == Qt::DisplayRole ? plain(outline_->short_name(item)) : QVariant();
  }
  const Measurement* worst =
      outline_->measurement(item.is_group ? outline_->groups[item.index].worst : item.index);
  if (role == tone_role) return plain(sqnr_tone(worst, session_.scene().bands));
  return role == Qt::DisplayRole ? plain(headline(worst)) : QVariant();
}

QVariant ModuleModel::headerData(int section, Qt::Orientation /*orientation*/, int role) const {
  if (role == Qt::ToolTipRole && section == 1) return tooltip(plain(figure::worst_inside.help));
  if (role != Qt::DisplayRole) return {};
  return section == 0 ? "Name" : "Worst";
}

ModuleTree::ModuleTree(Session& session, Selection& selection)
    : session_(session), selection_(selection), modules_(new ModuleModel(session, this)) {
  setObjectName("modules");
  setAccessibleName("Module tree");
  QTreeView::setModel(modules_);
  setItemDelegate(new FigureDelegate(session, this));
  setUniformRowHeights(true);
  setIndentation(12);
  setIconSize({4, 12});
  setFrameShape(NoFrame);
  setTextElideMode(Qt::ElideMiddle);
  header()->setStretchLastSection(false);
  header()->setSectionResizeMode(0, QHeaderView::Stretch);
  setColumnWidth(1, fontMetrics().horizontalAdvance("-00.0 dB") + 22);

  connect(&session, &Session::outline_changed, this, &ModuleTree::follow_outline);
  connect(&session, &Session::looks_changed, this, [this] { viewport()->update(); });
  connect(&selection, &Selection::selected, this, &ModuleTree::show_selection);
  connect(selectionModel(), &QItemSelectionModel::selectionChanged, this,
          [this](const QItemSelection& rows) {
            if (!is_syncing_ && !rows.isEmpty()) {
              selection_.go_to(ModuleModel::item_at(rows.front().topLeft()));
            }
          });
}

void ModuleTree::follow_outline(const Scene& before) {
  const Outline& outline = session_.scene().outline();
  std::vector<std::string> open;
  for (std::size_t group = 1; !before.is_empty() && group < before.outline().groups.size();
       ++group) {
    if (isExpanded(modules_->index_of({true, group}))) {
      open.push_back(before.outline().groups[group].key);
    }
  }
  modules_->follow_session();
  const Expansion expansion =
      before.is_empty() ? expansion_by_levels(outline, 36) : expansion_from_keys(outline, open);
  for (std::size_t group = 1; group < expansion.size(); ++group) {
    if (expansion[group]) expand(modules_->index_of({true, group}));
  }
  setColumnHidden(1, outline.report->samples == 0 || outline.is_alone());
  show_selection();
}

void ModuleTree::show_selection() {
  const QScopedValueRollback guard(is_syncing_, true);
  const std::optional<Item> item = selection_.item();
  if (!item) {
    clearSelection();
    return;
  }
  setCurrentIndex(modules_->index_of(*item));
  scrollTo(currentIndex());
}

}  // namespace twinlens
