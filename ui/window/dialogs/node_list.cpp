#include "ui/window/dialogs/node_list.h"

#include <QAbstractListModel>
#include <QListView>
#include <algorithm>
#include "ui/paint/text.h"

namespace twinlens {

constexpr int widest_entry = 56;

// There can be 50,000 entries, so an entry's text is made only when it is shown.
class NodeModel : public QAbstractListModel {
 public:
  NodeModel(std::shared_ptr<const Outline> outline, Side side, QObject* parent)
      : QAbstractListModel(parent),
        outline_(std::move(outline)),
        side_(side),
        all_(outline_->comparison().structure.unmatched[side]) {
    for (const Pair& pair : outline_->comparison().pairs()) {
      for (const Sides<std::size_t>& row : pair.operators) all_.push_back(row[side]);
    }
    std::erase(all_, none);
    nodes_ = all_;
  }

  void narrow_to(const std::string& text) {
    std::vector<std::size_t> fitting;
    std::ranges::copy_if(all_, std::back_inserter(fitting), [&](std::size_t node) {
      return qualified_name(outline_->model(side_).nodes[node]).find(text) != std::string::npos;
    });

    beginResetModel();
    nodes_ = std::move(fitting);
    endResetModel();
  }

  int row_of(std::size_t block) const {
    const auto found = std::ranges::find(
        nodes_, block, [&](std::size_t node) { return outline_->block_of_node[side_][node]; });
    return found == nodes_.end() ? 0 : static_cast<int>(found - nodes_.begin());
  }

  int rowCount(const QModelIndex& parent) const override {
    return parent.isValid() ? 0 : static_cast<int>(nodes_.size());
  }

  QVariant data(const QModelIndex& index, int role) const override {
    if (!index.isValid()) return {};
    const auto row = static_cast<std::size_t>(index.row());
    const NodeInfo& node = outline_->model(side_).nodes[nodes_[row]];
    if (role == Qt::UserRole) return QByteArray::fromStdString(node.name);
    if (role != Qt::DisplayRole) return {};
    const bool is_unmatched =
        outline_->pair(outline_->block_of_node[side_][nodes_[row]]) == nullptr;
    // A long name is cut at its start, since neighbouring nodes differ at the end.
    const QString text = plain(qualified_name(node) + (is_unmatched ? " (unmatched)" : ""));
    return text.size() > widest_entry ? "…" + text.last(widest_entry - 1) : text;
  }

 private:
  std::shared_ptr<const Outline> outline_;
  Side side_;
  std::vector<std::size_t> all_;
  std::vector<std::size_t> nodes_;
};

NodeList::NodeList(const std::shared_ptr<const Outline>& outline, Side side, std::size_t block)
    : nodes_(new NodeModel(outline, side, this)) {
  setSizeAdjustPolicy(AdjustToMinimumContentsLengthWithIcon);
  setMinimumContentsLength(widest_entry);
  setPlaceholderText("No node fits");
  auto* list = qobject_cast<QListView*>(view());
  list->setUniformItemSizes(true);
  list->setLayoutMode(QListView::Batched);
  QComboBox::setModel(nodes_);
  setCurrentIndex(nodes_->row_of(block));
}

void NodeList::narrow_to(const QString& text) {
  nodes_->narrow_to(text.toStdString());
  setCurrentIndex(count() > 0 ? 0 : -1);
}

}  // namespace twinlens
