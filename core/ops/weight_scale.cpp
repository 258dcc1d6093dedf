#include "core/ops/weight_scale.h"

#include <algorithm>
#include <set>

namespace twinlens {
namespace {

// Quantizers spell the rounding before a product, and the scaling after it, in fewer operators.
constexpr std::size_t most_steps_to_scale = 32;

// The value before any casts and reshapes.
ValueId before_moves(const Graph& graph, ValueId id) {
  for (const Node* node = graph.producer_of(id);
       node != nullptr && node->info.only_moves_data() && !node->operands().empty();
       node = graph.producer_of(id)) {
    id = node->operands()[0];
  }
  return id;
}

// Adds the tensors whose product `id` is, such as both scales of `input_scale * weight_scale`.
void add_factors(const Graph& graph, ValueId id, std::vector<ValueId>& factors) {
  std::vector<ValueId> open{id};
  for (std::size_t steps = 0; !open.empty() && steps < most_steps_to_scale; ++steps) {
    const ValueId factor = before_moves(graph, open.back());
    open.pop_back();
    const Node* node = graph.producer_of(factor);
    if (node != nullptr && node->info.canonical == "aten::mul") {
      std::ranges::copy(node->operands(), std::back_inserter(open));
    } else {
      factors.push_back(factor);
    }
  }
}

// The only operator that reads the node's first result, or null.
const Node* next_operator(const Graph& graph, const Readers& readers, const Node& node) {
  if (node.results.empty()) return nullptr;
  std::vector<NodeId> operators = readers[node.results[0]];
  std::erase_if(operators, [&](NodeId id) { return graph.nodes[id].role != Role::Operator; });
  return operators.size() == 1 ? &graph.nodes[operators[0]] : nullptr;
}

// All that the layer's result is multiplied by, in order. Casts, reshapes and the sums that correct
// for a zero point may lie between the multiplications.
std::vector<ValueId> result_factors(const Graph& graph, const Readers& readers, const Node& layer) {
  std::vector<ValueId> factors;
  for (const char* name : {"scale_b", "scale_a"}) {  // `_scaled_mm` multiplies by these itself.
    if (layer.operand(name) != none) add_factors(graph, layer.operand(name), factors);
  }
  const Node* current = &layer;
  for (std::size_t steps = 0; steps < most_steps_to_scale; ++steps) {
    const Node* next = next_operator(graph, readers, *current);
    if (next == nullptr) break;
    const std::string& op = next->info.canonical;
    if (op == "aten::mul") {
      for (const ValueId operand : next->operands()) {
        if (operand != current->results[0]) add_factors(graph, operand, factors);
      }
    } else if (op != "aten::add" && op != "aten::sub" && !next->info.only_moves_data()) {
      break;
    }
    current = next;
  }
  return factors;
}

// The values that take part in scaling and rounding `input`, its scale among them.
std::set<ValueId> values_behind(const Graph& graph, ValueId input) {
  std::set<ValueId> seen{input};
  std::vector<ValueId> queue{input};
  for (std::size_t at = 0; at < queue.size() && at < most_steps_to_scale; ++at) {
    const Node* node = graph.producer_of(queue[at]);
    if (node == nullptr ||
        (!node->info.only_moves_data() && node->info.metatype != Metatype::Quantize &&
         node->info.metatype != Metatype::Arithmetic)) {
      continue;
    }
    for (const ValueId operand : node->operands()) {
      if (seen.insert(operand).second) queue.push_back(operand);
    }
  }
  return seen;
}

}  // namespace

ValueId find_weight_scale(const Graph& graph, const Readers& readers, NodeId layer,
                          const WeightOperand& weight) {
  const Node& node = graph.nodes[layer];
  const std::vector<ValueId> operands = node.operands();
  const auto input =
      std::ranges::find_if(operands, [&](ValueId id) { return !graph.values[id].is_constant; });
  if (input == operands.end()) return none;
  const std::set<ValueId> behind_input = values_behind(graph, *input);
  const auto scales_input = [&](ValueId id) {
    return behind_input.contains(id) || !graph.values[id].is_constant;
  };
  const std::vector<ValueId> factors = result_factors(graph, readers, node);

  // Where the input is levels too and no factor is its scale, one stored factor holds both scales.
  const bool input_is_levels =
      node.info.metatype != Metatype::Embedding && holds_levels(dtype_of(graph.values[*input]));
  if (input_is_levels && std::ranges::none_of(factors, scales_input)) return none;

  const std::int64_t channels = shape_of(graph.values[weight.value])[weight.channel_axis].size;
  const auto scale = std::ranges::find_if(factors, [&](ValueId id) {
    const Value& value = graph.values[id];
    const std::int64_t count = element_count(value);
    return value.is_stored() && is_floating(dtype_of(value)) && !scales_input(id) &&
           (count == 1 || count == channels);
  });
  return scale == factors.end() ? none : *scale;
}

}  // namespace twinlens
