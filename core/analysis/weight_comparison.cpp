#include "core/analysis/weight_comparison.h"

#include <ATen/ops/cat.h>
#include <algorithm>
#include "core/analysis/constant_comparison.h"
#include "core/analysis/quantizer_statistics.h"
#include "core/runtime/weights.h"

namespace twinlens {
namespace {

// Shapes `numbers` to broadcast along this axis of the weight. Undefined unless there is one
// number, or one for each index of that axis.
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

// A layer's main weight, dequantized and with its output channels first, with nothing folded in.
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
  if (!weight.defined() || encoding == model.encodings.end() ||
      !encoding->second.takes_raw_levels) {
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

WeightComparison compare_weights(const SubgraphPair& pair, const Models& models,
                                 const Sides<Interpreter*>& interpreters) {
  WeightComparison figures;
  const at::Tensor ours =
      effective_weight(pair, Reference, *models[Reference], *interpreters[Reference]);
  const at::Tensor theirs =
      effective_weight(pair, Candidate, *models[Candidate], *interpreters[Candidate]);
  if (ours.defined() && theirs.defined()) {
    TensorStatistics statistics;
    statistics.add(ours, theirs);
    figures.weight = statistics.result();
  }
  figures.differing = differing_constants(pair, models, interpreters, !figures.weight);
  return figures;
}

QuantizerFigures measure_weight_quantizer(const Quantizer& quantizer, const SubgraphPair& pair,
                                          const Models& models,
                                          const Sides<Interpreter*>& interpreters) {
  Interpreter& candidate = *interpreters[Candidate];
  at::Tensor input =
      effective_weight(pair, Reference, *models[Reference], *interpreters[Reference]);
  const at::Tensor output = own_weight(quantizer.rounding_node, *models[Candidate], candidate);
  if (!input.defined() || !output.defined() || pair.unfolded_side == Candidate ||
      input.sizes() != output.sizes()) {
    return {};
  }
  if (const at::Tensor gains = input_gains(pair, Candidate, *models[Candidate], candidate, input);
      gains.defined()) {
    input = input.div(gains);
  }

  const Encoding& encoding = models[Candidate]->encodings.at(quantizer.rounding_node);
  QuantizerStatistics statistics(quantizer, 0);
  statistics.add(input, output,
                 encoding.scale == none || output.dim() < 2
                     ? at::Tensor()
                     : along(candidate.tensor(encoding.scale), output, 0));
  const at::Tensor levels = candidate.tensor(encoding.levels);
  if (!quantizer.grid && quantizer.dtype != DType::Unknown && levels.defined() &&
      levels.numel() == output.numel()) {
    statistics.add_levels(levels.is_quantized() ? levels.int_repr() : levels);
  }
  return statistics.result();
}

}  // namespace twinlens
