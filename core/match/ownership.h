// Decides which pair each quantizer belongs to, and so which values of a pair are compared.
#pragma once

#include <vector>
#include "core/match/match.h"

namespace twinlens {

// For one side, the pair that owns each node. A static quantizer that all readers of a value go
// through belongs to the value's producer. Any other quantizer belongs to its first reader.
class Ownership {
 public:
  Ownership(const PreparedModel& model, const std::vector<SubgraphPair>& pairs, Side side);

  // Whether the node's role is one that `Matching` lists, in a pair or as unmatched.
  static bool is_matchable(const Node& node) {
    return node.role == Role::Operator || node.role == Role::Input || node.role == Role::Quantizer;
  }

  // The index of the node's pair, or `none`.
  std::size_t owner(NodeId id) const { return owner_[id]; }
  // Whether the model returns the value, or a matchable node reads it.
  bool is_used(ValueId id) const { return is_output_[id] || !readers_[id].empty(); }
  // Whether the value is a tensor with defined content, which the result of `empty` is not.
  bool is_comparable(ValueId id) const { return graph_.values[id].type && !uninitialised_[id]; }
  // The value as its readers see it, after the quantizers that belong to its producer.
  ValueId after_quantizers(ValueId id) const;
  // Whether the node is part of a quantizer that belongs to its reader, not to its producer.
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
