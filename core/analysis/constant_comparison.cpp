#include "core/analysis/constant_comparison.h"

#include "core/analysis/tensor_statistics.h"
#include "core/ops/arguments.h"

namespace twinlens {
namespace {

// The constants that one side's operators take. It leaves out the numbers that tracing wraps in
// tensors and, unless `with_main` is set, the main weight.
std::vector<ValueId> other_constants(const SubgraphPair& pair, Side side, const Graph& graph,
                                     bool with_main) {
  std::vector<ValueId> constants;
  for (const Sides<NodeId>& row : pair.operators) {
    if (row[side] == none) continue;
    const Node& node = graph.nodes[row[side]];
    const ValueId main = &row == pair.operators.data() && !with_main
                             ? main_weight(graph, node).value_or(WeightOperand()).value
                             : none;
    for (const ValueId operand : node.operands()) {
      const Value& value = graph.values[operand];
      const bool is_number = shape_of(value).empty() && value.stored_name.starts_with("constant");
      if (operand != main && value.type && !is_number &&
          (value.is_stored() || graph.nodes[value.producer].role == Role::WeightDecoding)) {
        constants.push_back(operand);
      }
    }
  }
  return constants;
}

std::optional<ConstantsDiffer> difference(const Value& value, const at::Tensor& a,
                                          const at::Tensor& b) {
  ConstantsDiffer constant{value.stored_name.empty() ? value.name : value.stored_name};
  if (!a.defined() || !b.defined()) {
    return a.defined() == b.defined() ? std::nullopt : std::optional(constant);
  }
  TensorStatistics statistics(TensorStatistics::Detail::Figures);
  statistics.add(a.squeeze(), b.squeeze());
  const Measurement result = statistics.result();
  if (result.max_error.value_or(0) > 0) constant.max_error = result.max_error;
  const bool is_same = a.numel() == b.numel() && result.mismatched == 0 && !constant.max_error &&
                       result.agreement.value_or(1) == 1;
  return is_same ? std::nullopt : std::optional(constant);
}

}  // namespace

std::vector<ConstantsDiffer> differing_constants(const SubgraphPair& pair, const Models& models,
                                                 const Sides<Interpreter*>& interpreters,
                                                 bool with_main) {
  std::vector<ConstantsDiffer> differing;
  if (pair.unfolded_side || pair.is_rescaled) return differing;
  const Graph& graph = models[Reference]->graph();
  const std::vector<ValueId> a = other_constants(pair, Reference, graph, with_main);
  const std::vector<ValueId> b =
      other_constants(pair, Candidate, models[Candidate]->graph(), with_main);
  for (std::size_t at = 0; a.size() == b.size() && at < a.size(); ++at) {
    if (auto found = difference(graph.values[a[at]], interpreters[Reference]->tensor(a[at]),
                                interpreters[Candidate]->tensor(b[at]))) {
      differing.push_back(std::move(*found));
    }
  }
  return differing;
}

}  // namespace twinlens
