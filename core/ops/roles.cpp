#include "core/ops/roles.h"

#include <algorithm>
#include <ranges>

#include "core/ops/arguments.h"
#include "core/ops/mutation.h"

namespace twinlens {
namespace {

// For each node, whether an output or an update of the state depends on it.
std::vector<bool> live_nodes(const Graph& graph,
                             const std::vector<std::vector<NodeId>>& output_writers) {
  std::vector<bool> live(graph.nodes.size());
  const auto need = [&](ValueId value) {
    if (value != none && graph.values[value].producer != none) {
      live[graph.values[value].producer] = true;
    }
  };
  for (const ValueId output : graph.outputs) need(output);
  for (const StateUpdate& update : graph.state_updates) {
    need(update.content);
    if (update.writer != none) live[update.writer] = true;
  }
  for (const auto& writers : output_writers) {
    for (const NodeId writer : writers) live[writer] = true;
  }
  // One iteration of a loop may read what the previous one wrote in place. So a loop that writes
  // must run even if nothing reads its results.
  NodeId last_write = none;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (node.writes_in_place() && graph.repeats(node)) {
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

// How the operators that come after a value use it.
struct Uses {
  bool as_weight = false;     // It is an operator's weight, or is decoded into one.
  bool as_data = false;       // It is an output, or is computed with something from the sample.
  bool for_constant = false;  // An operator derives from it a constant that is not a weight.

  // A weight stays a weight when a constant is derived from it too. Integer kernels do so: they
  // subtract the weight's column sums to correct for the input's zero point.
  bool is_only_weight() const { return !as_data && (as_weight || !for_constant); }
};

void record_uses(const Graph& graph, const Node& node, bool is_constant, std::vector<Uses>& uses) {
  for (const NamedArgument& named : node.arguments) {
    const bool is_weight = takes_weight(graph, node, named);
    std::vector<ValueId> values;
    named.argument.collect_values(values);
    for (const ValueId value : values) {
      uses[value].as_weight |= is_weight;
      uses[value].as_data |= !is_weight && !is_constant;
      uses[value].for_constant |= !is_weight && is_constant;
    }
  }
}

// Walks backwards, so that the roles of a node's readers are known before its own.
void find_weight_decoding(Graph& graph) {
  std::vector<Uses> uses(graph.values.size());
  for (const ValueId output : graph.outputs) {
    uses[output].as_data = true;
  }
  for (const StateUpdate& update : graph.state_updates) {
    if (update.content != none) uses[update.content].as_data = true;
  }
  for (Node& node : std::views::reverse(graph.nodes)) {
    if (node.role != Role::Operator) continue;
    const std::vector<ValueId> operands = node.operands();
    const bool is_constant =
        !node.results.empty() &&
        std::ranges::all_of(node.results, [&](ValueId id) { return graph.values[id].is_constant; });
    // ONNX's exporters and quantizers also copy, reshape and round constants such as biases.
    const bool dequantizes_stored =
        (node.info.trait == Trait::Dequantizes && !operands.empty() &&
         graph.values[operands[0]].is_stored()) ||
        (node.onnx && (node.info.only_moves_data() || node.info.metatype == Metatype::Quantize));
    const bool gives_only_weights =
        std::ranges::all_of(node.results, [&](ValueId id) { return uses[id].is_only_weight(); });
    if (!is_constant || (!gives_only_weights && !dequantizes_stored)) {
      record_uses(graph, node, is_constant, uses);
      continue;
    }
    node.role = Role::WeightDecoding;
    const bool gives_a_weight =
        std::ranges::any_of(node.results, [&](ValueId id) { return uses[id].as_weight; });
    for (const ValueId operand : operands) {
      uses[operand].as_data |= node.onnx && !gives_only_weights;
      uses[operand].as_weight |= gives_a_weight;
    }
  }
}

// Weights are decoded on demand, without a sample, so a decoding node cannot read the result of an
// ordinary operator. A node that does becomes an ordinary operator too.
void unmark_dependent_decoding(Graph& graph) {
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

// Arithmetic on numbers is the model's real computation where it serves only to return a number.
void find_returned_arithmetic(Graph& graph) {
  if (graph.count_tensor_outputs() == graph.outputs.size()) return;
  std::vector<bool> serves_a_tensor(graph.values.size());
  for (Node& node : std::views::reverse(graph.nodes)) {
    if (node.role == Role::Dead) continue;
    const auto is_only_returned = [&](ValueId id) {
      return !serves_a_tensor[id] && !graph.values[id].type;
    };
    if (node.role == Role::ShapeArithmetic && std::ranges::all_of(node.results, is_only_returned)) {
      node.role = Role::Operator;
      continue;
    }
    for (const ValueId operand : graph.needs(node)) serves_a_tensor[operand] = true;
  }
}

// Assertions feed no output, so they look dead. PyTorch runs them, and so does Twinlens wherever
// their operands are computed anyway.
void restore_assertions(Graph& graph) {
  const auto is_computed = [&](ValueId id) {
    const NodeId producer = graph.values[id].producer;
    return producer == none || (graph.nodes[producer].role != Role::Dead &&
                                graph.nodes[producer].role != Role::WeightDecoding);
  };
  for (Node& node : graph.nodes) {
    if (node.role != Role::Dead || !std::ranges::all_of(graph.needs(node), is_computed)) continue;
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
    const bool on_shapes = node.is_size_arithmetic || node.info.metatype == Metatype::Shape;
    node.role = on_shapes ? Role::ShapeArithmetic : Role::Operator;
    if (!live[id]) node.role = Role::Dead;
  }
  find_returned_arithmetic(graph);
  find_weight_decoding(graph);
  unmark_dependent_decoding(graph);
  restore_assertions(graph);
}

}  // namespace twinlens
