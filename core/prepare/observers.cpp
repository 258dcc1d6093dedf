#include "core/prepare/observers.h"

#include <ATen/ops/_fused_moving_avg_obs_fq_helper.h>
#include <ATen/ops/zeros.h>

#include <unordered_map>

#include "core/ops/arguments.h"

namespace twinlens {
namespace {

// Runs the operator on copies of its state, and keeps the scale and zero point that it leaves.
void add_derived(const Graph& graph, const Node& node, Interpreter& interpreter,
                 std::unordered_map<ValueId, double>& derived) {
  const auto tensor = [&](std::string_view name) { return interpreter.tensor(node.operand(name)); };
  const auto number = [&](std::string_view name) {
    const Argument* argument = node.argument(name);
    return argument == nullptr ? 0 : interpreter.number(*argument).value_or(0);
  };
  const bool observes = number("observer_on") != 0;
  const ValueId input = node.operand("self");
  if (input == none || (observes && !graph.values[input].is_constant)) return;
  try {
    const auto results = at::_fused_moving_avg_obs_fq_helper_functional(
        observes ? tensor("self") : at::zeros({1}), tensor("observer_on"), tensor("fake_quant_on"),
        tensor("running_min"), tensor("running_max"), tensor("scale"), tensor("zero_point"),
        number("averaging_const"), static_cast<std::int64_t>(number("quant_min")),
        static_cast<std::int64_t>(number("quant_max")), 0, false, is_set(node, "symmetric_quant"));
    derived[node.operand("scale")] = std::get<4>(results).item().toDouble();
    derived[node.operand("zero_point")] = std::get<5>(results).item().toDouble();
  } catch (const c10::Error&) {
    return;  // The state is missing or has no range. A run reports that, and names the node.
  }
}

}  // namespace

NumberOf numbers_as_used(const Graph& graph, Interpreter& interpreter) {
  std::unordered_map<ValueId, double> derived;
  for (const Node& node : graph.nodes) {
    if (node.role != Role::Dead && has_observer(node) && !is_set(node, "per_row_fake_quant")) {
      add_derived(graph, node, interpreter, derived);
    }
  }
  return [derived = std::move(derived), &interpreter](const Argument& argument) {
    const auto found = derived.find(argument.value());
    return found == derived.end() ? interpreter.number(argument) : std::optional(found->second);
  };
}

}  // namespace twinlens
