#include "core/analysis/constant_comparison.h"

#include <algorithm>
#include <limits>
#include "core/analysis/tensor_statistics.h"
#include "core/graph/outputs.h"
#include "core/ops/arguments.h"

namespace twinlens {
namespace {

// Whether the value is a tensor that comes from the file, and not from an operator.
bool is_from_the_file(const Graph& graph, ValueId id) {
  const Value& value = graph.values[id];
  return value.type &&
         (value.is_stored() || graph.nodes[value.producer].role == Role::WeightDecoding);
}

// The constants that one side's operators take. It leaves out the numbers that are compared as
// settings and, unless `with_main` is set, the main weight.
std::vector<ValueId> operator_constants(const SubgraphPair& pair, Side side, const Model& model,
                                        bool with_main, bool with_scales) {
  const Graph& graph = model.graph;
  std::vector<ValueId> constants;
  for (const Sides<NodeId>& row : pair.operators) {
    if (row[side] == none) continue;
    const Node& node = graph.nodes[row[side]];
    const bool is_main = &row == pair.operators.data() ||
                         std::ranges::count(pair.joined_layers[side], row[side]) > 0;
    const ValueId main =
        is_main && !with_main ? main_weight(graph, node).value_or(WeightOperand()).value : none;
    for (const NamedArgument& named : node.arguments) {
      const bool is_decoded =
          named.is_encoding && (named.name.ends_with("_levels") || !with_scales);
      if (!is_decoded && !model.wrapped_number(named.argument.value())) {
        named.argument.collect_values(constants);
      }
    }
    std::erase(constants, main);
    if (!with_main && node.onnx && node.info.metatype == Metatype::Recurrent) {
      std::erase(constants, node.operand("recurrent_weight"));
    }
  }
  std::erase_if(constants, [&](ValueId id) { return !is_from_the_file(graph, id); });
  return constants;
}

// The scales and zero points of one side's quantizers, once each. Those of a quantizer with one
// grid are left out, since grids are compared as such.
std::vector<ValueId> quantizer_constants(const SubgraphPair& pair, Side side,
                                         const PreparedModel& model) {
  const Graph& graph = model.graph();
  std::vector<ValueId> constants;
  for (const NodeId id : pair.nodes[side]) {
    const auto has_grid_here = [&](const Quantizer& quantizer) {
      return quantizer.grid && std::ranges::count(quantizer.nodes, id) > 0;
    };
    if (graph.nodes[id].role != Role::Quantizer) continue;
    for (const ValueId operand : graph.nodes[id].operands()) {
      if (is_from_the_file(graph, operand) && std::ranges::count(constants, operand) == 0 &&
          std::ranges::none_of(model.quantizers, has_grid_here)) {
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
  const bool is_same = a.squeeze().sizes() == b.squeeze().sizes() && result.mismatched == 0 &&
                       !constant.max_error && result.agreement.value_or(1) == 1;
  return is_same ? std::nullopt : std::optional(constant);
}

// Whether an ONNX file spells the pair with other operators than its counterpart has, which then
// take their constants in another order.
bool is_respelled(const SubgraphPair& pair, const Models& models) {
  return std::ranges::any_of(pair.operators, [&](const Sides<NodeId>& row) {
    return (models[Reference]->model.is_onnx || models[Candidate]->model.is_onnx) &&
           (row[Reference] == none || row[Candidate] == none ||
            models[Reference]->graph().nodes[row[Reference]].op !=
                models[Candidate]->graph().nodes[row[Candidate]].op);
  });
}

// Compares each of the reference's constants with the nearest of the candidate's of its size.
void compare_in_any_order(const Sides<std::vector<ValueId>>& constants, const Models& models,
                          const Sides<Interpreter*>& interpreters,
                          std::vector<ConstantsDiffer>& differing) {
  for (const ValueId id : constants[Reference]) {
    const Value& value = models[Reference]->graph().values[id];
    std::vector<std::optional<ConstantsDiffer>> options;
    for (const ValueId other : constants[Candidate]) {
      const Value& theirs = models[Candidate]->graph().values[other];
      if (element_count(theirs) == element_count(value) && is_floating(dtype_of(value)) &&
          is_floating(dtype_of(theirs))) {
        options.push_back(difference(value, interpreters[Reference]->tensor(id),
                                     interpreters[Candidate]->tensor(other)));
      }
    }
    if (options.empty()) continue;
    const auto error = [](const std::optional<ConstantsDiffer>& option) {
      return option ? option->max_error.value_or(std::numeric_limits<double>::infinity()) : 0;
    };
    if (auto nearest = std::ranges::min(options, {}, error)) {
      differing.push_back(std::move(*nearest));
    }
  }
}

}  // namespace

std::vector<ConstantsDiffer> differing_constants(const SubgraphPair& pair, const Models& models,
                                                 const Sides<Interpreter*>& interpreters,
                                                 bool with_main) {
  std::vector<ConstantsDiffer> differing;
  const auto compare = [&](const std::vector<ValueId>& a, const std::vector<ValueId>& b) {
    for (std::size_t at = 0; a.size() == b.size() && at < a.size(); ++at) {
      if (auto found = difference(models[Reference]->graph().values[a[at]],
                                  interpreters[Reference]->tensor(a[at]),
                                  interpreters[Candidate]->tensor(b[at]))) {
        differing.push_back(std::move(*found));
      }
    }
  };
  if (!pair.unfolded_side && !pair.is_rescaled &&
      pair.unfolded_factors == Sides<NodeId>{none, none}) {
    const bool in_any_order = is_respelled(pair, models);
    const Sides<std::vector<ValueId>> constants{
        operator_constants(pair, Reference, models[Reference]->model, with_main, !in_any_order),
        operator_constants(pair, Candidate, models[Candidate]->model, with_main, !in_any_order)};
    if (in_any_order) {
      compare_in_any_order(constants, models, interpreters, differing);
    } else {
      compare(constants[Reference], constants[Candidate]);
    }
  }
  compare(quantizer_constants(pair, Reference, *models[Reference]),
          quantizer_constants(pair, Candidate, *models[Candidate]));
  return differing;
}

std::vector<std::size_t> differing_outputs(const Models& models,
                                           const Sides<Interpreter*>& interpreters) {
  const Graph& reference = models[Reference]->graph();
  const Graph& candidate = models[Candidate]->graph();
  std::vector<std::size_t> differing;
  for (std::size_t at = 0; at < reference.outputs.size(); ++at) {
    if (!outputs_correspond(reference, candidate, at)) continue;
    const ValueId a = reference.outputs[at];
    const ValueId b = candidate.outputs[at];
    if (is_from_the_file(reference, a) && is_from_the_file(candidate, b) &&
        difference(reference.values[a], interpreters[Reference]->tensor(a),
                   interpreters[Candidate]->tensor(b))) {
      differing.push_back(at);
    }
  }
  return differing;
}

}  // namespace twinlens
