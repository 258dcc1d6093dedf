#include "core/analysis/weight_comparison.h"

#include <ATen/ops/cat.h>
#include <algorithm>
#include "core/analysis/constant_comparison.h"
#include "core/analysis/quantizer_statistics.h"
#include "core/runtime/onnx_kernels.h"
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

// An ONNX recurrent layer's matrices as PyTorch orders them: direction by direction, and with the
// gates in another order.
std::vector<at::Tensor> in_torch_order(const std::vector<at::Tensor>& stacked, const Node& layer) {
  std::vector<std::size_t> gates{0};
  if (layer.info.canonical == "aten::lstm") gates = {0, 2, 3, 1};
  if (layer.info.canonical == "aten::gru") gates = {1, 0, 2};
  std::vector<at::Tensor> parts;
  for (std::int64_t direction = 0; direction < stacked[0].size(0); ++direction) {
    for (const at::Tensor& matrices : stacked) {
      const std::vector<at::Tensor> by_gate = matrices[direction].tensor_split(std::ssize(gates));
      for (const std::size_t gate : gates) parts.push_back(by_gate[gate]);
    }
  }
  return parts;
}

at::Tensor recurrent_weight(const Graph& graph, const Node& layer, Interpreter& interpreter) {
  std::vector<at::Tensor> matrices;
  for (const ValueId id : recurrent_weights(graph, layer)) {
    const at::Tensor& matrix = matrices.emplace_back(interpreter.tensor(id));
    if (!matrix.defined() || matrix.numel() == 0) return {};
    if (layer.onnx && matrix.size(0) != matrices[0].size(0)) return {};
  }
  if (layer.onnx) matrices = in_torch_order(matrices, layer);
  for (at::Tensor& matrix : matrices) matrix = matrix.flatten();
  return at::cat(matrices);
}

// A layer's main weight, dequantized and with its output channels first, with nothing folded in.
at::Tensor own_weight(NodeId layer, const PreparedModel& model, Interpreter& interpreter) {
  const Graph& graph = model.graph();
  const auto operand = main_weight(graph, graph.nodes[layer]);
  if (!operand) return {};
  if (operand->is_packed) return packed_weight(graph, interpreter, layer);
  if (graph.nodes[layer].info.metatype == Metatype::Recurrent) {
    return recurrent_weight(graph, graph.nodes[layer], interpreter);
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

// The weights of one side's layers, joined. A normalisation that is written out has its weight in
// a multiplication.
at::Tensor joined_weight(const SubgraphPair& pair, Side side, const PreparedModel& model,
                         Interpreter& interpreter) {
  const NodeId main = pair.operators[0][side];
  const Node& node = model.graph().nodes[main];
  if (pair.metatype == Metatype::Normalisation && node.info.canonical == "aten::mul") {
    const at::Tensor gains = scaler_gains(interpreter, model.graph(), node);
    return gains.defined() ? gains.to(at::kFloat) : gains;
  }
  if (pair.joined_layers[side].size() < 2) return own_weight(main, model, interpreter);
  std::vector<at::Tensor> weights;
  for (const NodeId layer : pair.joined_layers[side]) {
    const at::Tensor& weight = weights.emplace_back(own_weight(layer, model, interpreter));
    if (!weight.defined() || weight.sizes().slice(1) != weights[0].sizes().slice(1)) return {};
  }
  return at::cat(weights);
}

// Marks the elements that lie more than half a step beyond what their channel was rounded to.
at::Tensor beyond_channels(const at::Tensor& input, const at::Tensor& output,
                           const at::Tensor& steps) {
  if (!steps.defined() || output.dim() < 2 || output.numel() == 0) return {};
  const at::Tensor x = input.to(at::kFloat).flatten(1);
  const at::Tensor y = output.to(at::kFloat).flatten(1);
  const at::Tensor margin = steps.reshape({-1, 1}).abs().mul(0.501);
  return x.lt(y.amin(1, true).sub(margin))
      .logical_or_(x.gt(y.amax(1, true).add(margin)))
      .reshape(input.sizes());
}

// The levels of a quantized weight or bias, one for each of its elements. Undefined if the graph
// does not hold them.
at::Tensor levels_of(const Quantizer& quantizer, Interpreter& interpreter, std::int64_t elements) {
  if (quantizer.rounded == none) return {};
  at::Tensor levels = interpreter.tensor(quantizer.rounded);
  if (!levels.defined()) return {};
  if (levels.is_quantized()) levels = levels.int_repr();
  if (levels.numel() == elements) return levels;
  if (2 * levels.numel() != elements || levels.element_size() != 1 || levels.is_floating_point()) {
    return {};
  }
  return unpacked_bits(levels.flatten(), 4);
}

// Marks the elements of a bias that its type cannot hold on their channel's scale.
at::Tensor beyond_limits(const Quantizer& quantizer, const at::Tensor& bias,
                         Interpreter& interpreter) {
  const auto parameter = [&](const Quantizer::Operand& operand) {
    return operand.value == none ? at::Tensor() : along(interpreter.tensor(operand.value), bias, 0);
  };
  const at::Tensor scale = parameter(quantizer.scale);
  if (!scale.defined() || !quantizer.limits) return {};
  const at::Tensor levels = bias.to(at::kDouble).div(scale).round_();
  if (const at::Tensor zero_point = parameter(quantizer.zero_point); zero_point.defined()) {
    levels.add_(zero_point);
  }
  return levels.lt(quantizer.limits->first).logical_or_(levels.gt(quantizer.limits->second));
}

QuantizerFigures measure_bias_quantizer(const Quantizer& quantizer, const at::Tensor& input,
                                        Interpreter& candidate) {
  const at::Tensor output = candidate.tensor(quantizer.outputs[0]);
  if (!input.defined() || !output.defined() || input.sizes() != output.sizes()) return {};
  QuantizerStatistics statistics(quantizer, 0);
  statistics.add(input, output, beyond_limits(quantizer, input, candidate));
  const at::Tensor levels = levels_of(quantizer, candidate, output.numel());
  if (!quantizer.grid && levels.defined()) statistics.add_levels(levels);
  return statistics.result();
}

bool has_main_weight(const SubgraphPair& pair, const Models& models) {
  return std::ranges::any_of(both_sides, [&](Side side) {
    const Graph& graph = models[side]->graph();
    return main_weight(graph, graph.nodes[pair.operators[0][side]]).has_value();
  });
}

}  // namespace

at::Tensor share_of(const at::Tensor& weight, const SubgraphPair& pair, NodeId layer,
                    const PreparedModel& candidate) {
  if (!weight.defined() || pair.joined_layers[Candidate].size() < 2) return weight;
  std::int64_t first = 0;
  for (const NodeId each : pair.joined_layers[Candidate]) {
    const auto known = candidate.fingerprints.find(each);
    if (known == candidate.fingerprints.end() || weight.dim() != 2) break;
    const std::int64_t channels = known->second.shape[0];
    if (each == layer) return weight.slice(0, first, first + channels);
    first += channels;
  }
  return {};
}

at::Tensor effective_bias(const SubgraphPair& pair, const PreparedModel& reference,
                          Interpreter& interpreter) {
  if (pair.is_rescaled || pair.unfolded_side == Candidate ||
      pair.unfolded_factors != Sides<NodeId>{none, none}) {
    return {};
  }
  const Graph& graph = reference.graph();
  const NodeId layer = pair.operators[0][Reference];
  const ValueId id = layer_bias(graph, graph.nodes[layer]);
  at::Tensor bias = id == none ? at::Tensor() : interpreter.tensor(id);
  if (pair.unfolded_side != Reference || (id != none && !bias.defined())) return bias;
  return folded_bias(interpreter, graph.nodes[reference.foldable_norms.at(layer)], bias);
}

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
  at::Tensor weight =
      pair.is_rescaled ? at::Tensor() : joined_weight(pair, side, model, interpreter);
  if (weight.defined() && pair.scalers[side] != none) {
    weight = times(weight, input_gains(pair, side, model, interpreter, weight));
  }
  if (const NodeId factor = pair.unfolded_factors[side]; weight.defined() && factor != none) {
    const Node& node = model.graph().nodes[factor];
    const Argument* other = node.argument("other");
    const std::optional<double> number = other != nullptr ? other->number() : std::nullopt;
    weight = number
                 ? weight.mul(*number)
                 : times(weight, along(scaler_gains(interpreter, model.graph(), node), weight, 0));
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
  if (!figures.weight && !pair.is_rescaled && has_main_weight(pair, models)) {
    figures.weight = Measurement{.problem = Problem{Problem::Reason::WeightNotDecoded}};
  }
  return figures;
}

QuantizerFigures measure_weight_quantizer(const Quantizer& quantizer, const SubgraphPair& pair,
                                          const Models& models,
                                          const Sides<Interpreter*>& interpreters) {
  Interpreter& candidate = *interpreters[Candidate];
  if (quantizer.kind == QuantizerKind::Bias) {
    return measure_bias_quantizer(
        quantizer, effective_bias(pair, *models[Reference], *interpreters[Reference]), candidate);
  }
  at::Tensor input =
      share_of(effective_weight(pair, Reference, *models[Reference], *interpreters[Reference]),
               pair, quantizer.rounding_node, *models[Candidate]);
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
  const at::Tensor steps =
      encoding.scale == none ? at::Tensor() : along(candidate.tensor(encoding.scale), output, 0);
  statistics.add(input, output, beyond_channels(input, output, steps));
  const at::Tensor levels = levels_of(quantizer, candidate, output.numel());
  if (!quantizer.grid && levels.defined()) statistics.add_levels(levels);
  return statistics.result();
}

}  // namespace twinlens
