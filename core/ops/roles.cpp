#include "core/ops/roles.h"

#include <algorithm>

#include "core/ops/arguments.h"
#include "core/ops/mutation.h"

namespace twinlens {
namespace {

std::vector<bool> live_nodes(const Graph& graph,
                             const std::vector<std::vector<NodeId>>& output_writers) {
  std::vector<bool> live(graph.nodes.size());
  const auto need = [&](ValueId value) {
    if (value != none && graph.values[value].producer != none) {
      live[graph.values[value].producer] = true;
    }
  };
  for (const ValueId output : graph.outputs) need(output);
  for (const auto& writers : output_writers) {
    for (const NodeId writer : writers) live[writer] = true;
  }
  // What one round of a loop writes, the next may read. Such a loop must go round even if nothing
  // reads its results.
  NodeId last_write = none;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (std::ranges::any_of(node.arguments, &NamedArgument::is_written) && graph.repeats(node)) {
      live[last_write = id] = true;
    }
    if (node.op == loop_operator && last_write != none && last_write > graph.start_of(node)) {
      live[id] = true;
    }
  }
  for (NodeId id = graph.nodes.size(); id-- > 0;) {
    const Node& node = graph.nodes[id];
    if (!live[id]) continue;
    for (const ValueId operand : graph.needs(node)) need(operand);
    for (const NodeId writer : graph.nodes[id].earlier_writers) live[writer] = true;
  }
  return live;
}

// Walks backwards, so that each node's readers are settled first.
void find_weight_decoding(Graph& graph) {
  std::vector<bool> read_as_data(graph.values.size());
  for (const ValueId output : graph.outputs) {
    if (output != none) read_as_data[output] = true;
  }
  const auto is_constant = [&](ValueId id) { return graph.values[id].is_constant; };
  for (NodeId id = graph.nodes.size(); id-- > 0;) {
    Node& node = graph.nodes[id];
    if (node.role != Role::Operator) continue;
    const std::vector<ValueId> operands = node.operands();
    const bool dequantizes_stored = node.info.trait == Trait::Dequantizes && !operands.empty() &&
                                    graph.values[operands[0]].is_stored();
    const bool only_weights =
        std::ranges::none_of(node.results, [&](ValueId result) { return read_as_data[result]; });
    if (!node.results.empty() && std::ranges::all_of(node.results, is_constant) &&
        (only_weights || dequantizes_stored)) {
      node.role = Role::WeightDecoding;
      continue;
    }
    for (const NamedArgument& named : node.arguments) {
      if (takes_weight(graph, node, named)) continue;
      std::vector<ValueId> values;
      named.argument.collect_values(values);
      for (const ValueId value : values) read_as_data[value] = true;
    }
  }
}

// Decoding runs on demand and before any sample, so all that it reads must be decoded too.
void keep_decoding_closed(Graph& graph) {
  for (Node& node : graph.nodes) {
    if (node.role != Role::WeightDecoding) continue;
    for (const ValueId operand : node.operands()) {
      const NodeId producer = graph.values[operand].producer;
      if (producer != none && graph.nodes[producer].role != Role::WeightDecoding) {
        node.role = Role::Operator;
      }
    }
  }
}

// Checks feed no output, but PyTorch runs them; so does Twinlens, where their operands are at hand.
void revive_checks(Graph& graph) {
  const auto at_hand = [&](ValueId id) {
    const NodeId producer = graph.values[id].producer;
    return producer == none || (graph.nodes[producer].role != Role::Dead &&
                                graph.nodes[producer].role != Role::WeightDecoding);
  };
  for (Node& node : graph.nodes) {
    if (node.role != Role::Dead || !std::ranges::all_of(graph.needs(node), at_hand)) continue;
    const Metatype metatype = node.info.metatype;
    if (metatype == Metatype::Assertion) node.role = Role::Assertion;
    if (metatype == Metatype::Shape) node.role = Role::ShapeArithmetic;
  }
}

}  // namespace

void assign_roles(Graph& graph) {
  const std::vector<bool> live = live_nodes(graph, trace_mutation(graph));
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    Node& node = graph.nodes[id];
    if (node.is_input()) continue;
    const bool on_shapes = node.on_sizes || node.info.metatype == Metatype::Shape;
    node.role = on_shapes ? Role::ShapeArithmetic : Role::Operator;
    if (!live[id]) node.role = Role::Dead;
  }
  find_weight_decoding(graph);
  keep_decoding_closed(graph);
  revive_checks(graph);
}

}  // namespace twinlens
