#include "core/ops/mutation.h"

#include <algorithm>
#include <numeric>

#include "core/ops/arguments.h"

namespace twinlens {
namespace {

// Sets of values that may share memory.
class AliasSets {
 public:
  explicit AliasSets(const Graph& graph) : parent_(graph.values.size()) {
    std::iota(parent_.begin(), parent_.end(), 0);
    for (const Node& node : graph.nodes) {
      for (const ValueId operand : aliased_operands(node)) {
        for (const ValueId result : node.results) parent_[of(result)] = of(operand);
      }
    }
  }

  // The value that stands for the whole set of `value`.
  ValueId of(ValueId value) {
    while (parent_[value] != value) value = parent_[value] = parent_[parent_[value]];
    return value;
  }

 private:
  static std::vector<ValueId> aliased_operands(const Node& node) {
    // Dropout, type_as and others may return their operand without saying so in their schema.
    const bool may_pass_on = node.info.only_moves_data() && node.info.canonical != "aten::clone" &&
                             !node.op.ends_with("_copy");
    std::vector<ValueId> operands;
    for (const NamedArgument& named : node.arguments) {
      if (named.is_aliased || (may_pass_on && &named == node.arguments.data())) {
        named.argument.collect_values(operands);
      }
    }
    return operands;
  }

  std::vector<ValueId> parent_;
};

// Whether the node always gives the same results for the same operands.
bool is_repeatable(const Node& node) {
  return !node.is_input() && !is_control_flow(node) && node.info.trait != Trait::Random &&
         !is_training(node);
}

}  // namespace

std::vector<std::vector<NodeId>> trace_mutation(Graph& graph) {
  AliasSets aliases(graph);
  // Each in-place operator depends on the previous one, so only the last needs to be recorded.
  std::vector<NodeId> last_writer(graph.values.size(), none);
  const auto add_writer_of = [&](ValueId value, std::vector<NodeId>& writers) {
    const NodeId writer = last_writer[aliases.of(value)];
    const NodeId producer = graph.values[value].producer;
    if (writer != none && (producer == none || writer > producer) &&
        std::ranges::count(writers, writer) == 0) {
      writers.push_back(writer);
    }
  };
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    Node& node = graph.nodes[id];
    for (const ValueId operand : node.operands()) add_writer_of(operand, node.earlier_writers);
    for (const ValueId operand : written_operands(node)) last_writer[aliases.of(operand)] = id;
  }

  for (ValueId id = 0; id < graph.values.size(); ++id) {
    Value& value = graph.values[id];
    value.is_written = last_writer[aliases.of(id)] != none;
    value.is_constant = value.is_stored() && !value.is_written;
    if (value.is_written && (value.is_stored() || graph.nodes[value.producer].is_input())) {
      graph.state_updates.push_back({.target = id, .writer = last_writer[aliases.of(id)]});
    }
  }
  for (const Node& node : graph.nodes) {
    const bool constant =
        is_repeatable(node) && std::ranges::all_of(node.operands(), [&](ValueId id) {
          return graph.values[id].is_constant;
        });
    for (const ValueId result : node.results) {
      graph.values[result].is_constant = constant && !graph.values[result].is_written;
    }
  }

  std::vector<std::vector<NodeId>> output_writers(graph.outputs.size());
  for (std::size_t at = 0; at < graph.outputs.size(); ++at) {
    add_writer_of(graph.outputs[at], output_writers[at]);
  }
  return output_writers;
}

}  // namespace twinlens
