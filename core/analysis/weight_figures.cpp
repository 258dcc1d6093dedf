#include "core/analysis/weight_figures.h"

#include <ATen/ops/cat.h>
#include <algorithm>
#include "core/analysis/quantizer_gauge.h"
#include "core/runtime/weights.h"

namespace twinlens {
namespace {

// One number, or one for each index of that axis. Undefined if it is neither.
at::Tensor along(const at::Tensor& numbers, const at::Tensor& weight, std::int64_t axis) {
  if (!numbers.defined() || axis >= weight.dim() ||
      (numbers.numel() != 1 && numbers.numel() != weight.size(axis))) {
    return {};
  }
  std::vector<std::int64_t> shape(static_cast<std::size_t>(weight.dim()), 1);
  shape[static_cast<std::size_t>(axis)] = -1;
  return numbers.reshape(shape);
}

at::Tensor times(const at::Tensor& weight, const at::Tensor& gains) {
  return gains.defined() ? weight.mul(gains) : at::Tensor();
}

at::Tensor own_weight(NodeId layer, const PreparedModel& model, Interpreter& interpreter) {
  const Graph& graph = model.graph();
  const auto operand = main_weight(graph, graph.nodes[layer]);
  if (!operand) return {};
  if (graph.nodes[layer].info.metatype == Metatype::Recurrent) {
    std::vector<at::Tensor> matrices;
    for (const ValueId id : recurrent_weights(graph, graph.nodes[layer])) {
      const at::Tensor matrix = interpreter.tensor(id);
      if (!matrix.defined()) return {};
      matrices.push_back(matrix.flatten());
    }
    return at::cat(matrices);
  }
  at::Tensor weight = weight_by_channel(interpreter.tensor(operand->value), *operand);
  const auto encoding = model.encodings.find(layer);
  if (!weight.defined() || encoding == model.encodings.end() || !encoding->second.is_bare) {
    return weight;
  }
  const auto parameter = [&](ValueId id) {
    return id == none ? at::Tensor() : along(interpreter.tensor(id), weight, 0);
  };
  weight = weight.to(at::kFloat);
  if (const at::Tensor zero_point = parameter(encoding->second.zero_point); zero_point.defined()) {
    weight = weight.sub(zero_point);
  }
  return times(weight, parameter(encoding->second.scale));
}

// But for the main weight, and for the numbers that tracing wraps in tensors.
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

std::optional<PairFigures::Constant> difference(const Value& value, const at::Tensor& a,
                                                const at::Tensor& b) {
  PairFigures::Constant constant{value.stored_name.empty() ? value.name : value.stored_name};
  if (!a.defined() || !b.defined()) {
    return a.defined() == b.defined() ? std::nullopt : std::optional(constant);
  }
  Gauge gauge(Gauge::Detail::Figures);
  gauge.add(a.squeeze(), b.squeeze());
  const Measurement result = gauge.result();
  if (result.max_error.value_or(0) > 0) constant.max_error = result.max_error;
  const bool is_same = a.numel() == b.numel() && result.mismatched == 0 && !constant.max_error &&
                       result.agreement.value_or(1) == 1;
  return is_same ? std::nullopt : std::optional(constant);
}

}  // namespace

at::Tensor input_gains(const SubgraphPair& pair, Side side, const PreparedModel& model,
                       Interpreter& interpreter, const at::Tensor& weight) {
  const NodeId scaler = pair.scalers[side];
  return scaler == none
             ? at::Tensor()
             : along(scaler_gains(interpreter, model.graph(), model.graph().nodes[scaler]), weight,
                     1);
}

at::Tensor effective_weight(const SubgraphPair& pair, Side side, const PreparedModel& model,
                            Interpreter& interpreter) {
  const NodeId main = pair.operators[0][side];
  at::Tensor weight = pair.is_rescaled ? at::Tensor() : own_weight(main, model, interpreter);
  if (weight.defined() && pair.scalers[side] != none) {
    weight = times(weight, input_gains(pair, side, model, interpreter, weight));
  }
  if (!weight.defined() || pair.unfolded_side != side) return weight;
  return times(weight, along(batch_norm_gains(interpreter,
                                              model.graph().nodes[model.foldable_norms.at(main)]),
                             weight, 0));
}

PairFigures compare_weights(const SubgraphPair& pair, const Models& models,
                            const Sides<Interpreter*>& interpreters) {
  PairFigures figures;
  const at::Tensor ours =
      effective_weight(pair, Reference, *models[Reference], *interpreters[Reference]);
  const at::Tensor theirs =
      effective_weight(pair, Candidate, *models[Candidate], *interpreters[Candidate]);
  if (ours.defined() && theirs.defined()) {
    Gauge gauge;
    gauge.add(ours, theirs);
    figures.weight = gauge.result();
  }
  if (pair.unfolded_side || pair.is_rescaled) return figures;
  const Graph& graph = models[Reference]->graph();
  const std::vector<ValueId> a = other_constants(pair, Reference, graph, !figures.weight);
  const std::vector<ValueId> b =
      other_constants(pair, Candidate, models[Candidate]->graph(), !figures.weight);
  for (std::size_t at = 0; a.size() == b.size() && at < a.size(); ++at) {
    if (auto found = difference(graph.values[a[at]], interpreters[Reference]->tensor(a[at]),
                                interpreters[Candidate]->tensor(b[at]))) {
      figures.differing.push_back(std::move(*found));
    }
  }
  return figures;
}

QuantizerFigures measure_weight_quantizer(const Quantizer& quantizer, const SubgraphPair& pair,
                                          const Models& models,
                                          const Sides<Interpreter*>& interpreters) {
  Interpreter& candidate = *interpreters[Candidate];
  at::Tensor input =
      effective_weight(pair, Reference, *models[Reference], *interpreters[Reference]);
  const at::Tensor output = own_weight(quantizer.rounder, *models[Candidate], candidate);
  if (!input.defined() || !output.defined() || pair.unfolded_side == Candidate ||
      input.sizes() != output.sizes()) {
    return {};
  }
  if (const at::Tensor gains = input_gains(pair, Candidate, *models[Candidate], candidate, input);
      gains.defined()) {
    input = input.div(gains);
  }

  const Encoding& encoding = models[Candidate]->encodings.at(quantizer.rounder);
  QuantizerGauge gauge(quantizer, 0);
  gauge.add(input, output,
            encoding.scale == none || output.dim() < 2
                ? at::Tensor()
                : along(candidate.tensor(encoding.scale), output, 0));
  const at::Tensor levels = candidate.tensor(encoding.levels);
  if (!quantizer.grid && quantizer.dtype != DType::Unknown && levels.defined() &&
      levels.numel() == output.numel()) {
    gauge.add_levels(levels.is_quantized() ? levels.int_repr() : levels);
  }
  return gauge.result();
}

}  // namespace twinlens
