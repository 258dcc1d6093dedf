// Offers one side's operators, those without a counterpart first. Each entry holds its node's name.
#pragma once

#include <QComboBox>
#include "core/diagram/outline.h"

namespace twinlens {

class NodeModel;

class NodeList : public QComboBox {
 public:
  // Starts at the operator of `block`, unless that is `none`.
  NodeList(const std::shared_ptr<const Outline>& outline, Side side, std::size_t block);

  // Leaves those whose module or name holds the text.
  void narrow_to(const QString& text);

 private:
  NodeModel* nodes_;
};

}  // namespace twinlens
