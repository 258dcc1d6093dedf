// Decides, for one side, which pair each node belongs to and which values stand for a pair.
#pragma once

#include <vector>
#include "core/match/match.h"

namespace twinlens {

class Ownership {
 public:
  Ownership(const PreparedModel& model, const std::vector<SubgraphPair>& pairs, Side side);

  // Only these are in a pair, or unmatched.
  static bool is_listed(const Node& node) {
    return node.role == Role::Operator || node.role == Role::Input || node.role == Role::Quantizer;
  }

  std::size_t owner(NodeId id) const { return owner_[id]; }
  bool is_used(ValueId id) const { return is_output_[id] || !readers_[id].empty(); }
  bool is_comparable(ValueId id) const { return graph_.values[id].type && !uninitialised_[id]; }
  // The value as its readers see it.
  ValueId after_quantizers(ValueId id) const;
  // Whether the node is part of a quantizer that counts with its readers.
  bool is_on_input(NodeId id) const {
    return graph_.nodes[id].role == Role::Quantizer && !is_on_output_[id];
  }

 private:
  void give_to_producer(const Quantizer& quantizer);
  void give_to_readers(NodeId id);
  void find_uninitialised();

  const Graph& graph_;
  Readers readers_;
  std::vector<std::size_t> owner_;
  std::vector<bool> is_on_output_;
  std::vector<ValueId> quantized_;
  std::vector<bool> is_output_;
  std::vector<bool> uninitialised_;
};

}  // namespace twinlens
