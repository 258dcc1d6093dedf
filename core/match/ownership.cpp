#include "core/match/ownership.h"

#include <algorithm>

namespace twinlens {

Ownership::Ownership(const PreparedModel& model, const std::vector<SubgraphPair>& pairs, Side side)
    : graph_(model.graph()),
      readers_(find_readers(graph_)),
      owner_(graph_.nodes.size(), none),
      is_on_output_(graph_.nodes.size()),
      quantized_(graph_.values.size(), none),
      is_output_(graph_.values.size()),
      uninitialised_(graph_.values.size()) {
  for (auto& nodes : readers_) {
    std::erase_if(nodes, [&](NodeId id) { return !is_matchable(graph_.nodes[id]); });
  }
  for (const ValueId output : graph_.outputs) is_output_[output] = true;
  for (std::size_t pair = 0; pair < pairs.size(); ++pair) {
    for (const Sides<NodeId>& row : pairs[pair].operators) {
      if (row[side] != none) owner_[row[side]] = pair;
    }
  }
  for (const Quantizer& quantizer : model.quantizers) {
    if (quantizer.has_own_nodes()) give_to_producer(quantizer);
  }
  for (NodeId id = graph_.nodes.size(); id-- > 0;) {
    if (is_on_input(id)) give_to_readers(id);
  }
  // Dequantizing a quantized tensor changes no value, so that node belongs to the tensor's
  // producer.
  for (NodeId id = 0; id < graph_.nodes.size(); ++id) {
    const Node& node = graph_.nodes[id];
    const NodeId producer = node.role == Role::Quantizer && node.info.trait == Trait::Unwraps
                                ? graph_.values[node.operands().at(0)].producer
                                : none;
    if (producer == none || is_on_input(producer)) continue;
    owner_[id] = owner_[producer];
    is_on_output_[id] = true;
  }
  find_uninitialised();
}

ValueId Ownership::after_quantizers(ValueId id) const {
  while (quantized_[id] != none) id = quantized_[id];
  return id;
}

// A static quantizer belongs to its input's producer if every reader of that input goes through it.
void Ownership::give_to_producer(const Quantizer& quantizer) {
  const NodeId producer = graph_.values[quantizer.input].producer;
  const bool takes_all = std::ranges::all_of(readers_[quantizer.input], [&](NodeId reader) {
    return std::ranges::binary_search(quantizer.nodes, reader);
  });
  if (quantizer.is_dynamic || producer == none || !takes_all || is_output_[quantizer.input]) return;
  if (is_on_input(producer)) return;
  quantized_[quantizer.input] = quantizer.outputs[0];
  for (const NodeId id : quantizer.nodes) {
    owner_[id] = owner_[producer];
    is_on_output_[id] = true;
  }
}

// A node can be in one pair only, so a quantizer with several readers goes to the first pair.
void Ownership::give_to_readers(NodeId id) {
  for (const ValueId result : graph_.nodes[id].results) {
    for (const NodeId reader : readers_[result]) owner_[id] = std::min(owner_[id], owner_[reader]);
  }
}

// The result of `empty`, and any view of that result, holds whatever was in memory before.
void Ownership::find_uninitialised() {
  for (const Node& node : graph_.nodes) {
    bool is_uninitialised =
        node.op.starts_with("aten::empty") || node.op.starts_with("aten::new_empty");
    for (const NamedArgument& named : node.arguments) {
      const ValueId operand = named.argument.value();
      const bool overwrites_all =
          node.op == "aten::copy_" || node.op == "aten::fill_" || node.op == "aten::zero_";
      is_uninitialised |=
          named.is_aliased && operand != none && uninitialised_[operand] && !overwrites_all;
    }
    for (const ValueId result : node.results) uninitialised_[result] = is_uninitialised;
  }
}

}  // namespace twinlens
