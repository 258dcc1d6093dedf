// The lists in the dialog that pairs two nodes.
#pragma once

#include <QComboBox>
#include "core/diagram/outline.h"

namespace twinlens {

class NodeModel;

// Lists the operators of one model, with the unmatched operators first. The data of each entry is
// its node's name.
class NodeList : public QComboBox {
 public:
  // The list starts at the first operator of `block`, unless `block` is `none`.
  NodeList(const std::shared_ptr<const Outline>& outline, Side side, std::size_t block);

  // Shows only the operators whose module or name contains the text.
  void narrow_to(const QString& text);

 private:
  NodeModel* nodes_;
};

}  // namespace twinlens
