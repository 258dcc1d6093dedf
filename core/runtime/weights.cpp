#include "core/runtime/weights.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/zeros.h>

#include "core/base/error.h"
#include "core/runtime/tensors.h"

namespace twinlens {

at::Tensor weight_by_channel(at::Tensor weight, const WeightOperand& operand) {
  auto axis = static_cast<std::int64_t>(operand.channel_axis);
  if (!weight.defined() || axis >= weight.dim() || weight.layout() != at::kStrided) return {};
  if (weight.is_quantized()) weight = weight.dequantize();
  // A decomposed linear layer may repeat its weight for each of a batch of matrices.
  for (; axis > 1 && (weight.size(0) == 1 || weight.stride(0) == 0); --axis) {
    weight = weight.select(0, 0);
  }
  const std::int64_t groups = operand.transposed_groups;
  if (groups <= 1 || weight.size(0) % groups != 0) return weight.movedim(axis, 0);
  return weight.unflatten(0, {groups, -1}).transpose(1, 2).flatten(0, 1);
}

at::Tensor weight_as_operand(const at::Tensor& by_channel, const Value& declared,
                             const WeightOperand& operand) {
  if (!by_channel.defined() || operand.transposed_groups > 1) return {};
  std::vector<std::int64_t> sizes;
  for (const Dim& dim : shape_of(declared)) sizes.push_back(dim.size);
  const at::Tensor weight = by_channel.movedim(
      0, std::min(static_cast<std::int64_t>(operand.channel_axis), by_channel.dim() - 1));
  if (weight.dim() > std::ssize(sizes) ||
      weight.sizes() != c10::IntArrayRef(sizes).slice(sizes.size() - weight.sizes().size())) {
    return {};
  }
  return weight.to(scalar_type(dtype_of(declared))).expand(sizes);
}

std::vector<std::int64_t> packed_weight_sizes(const Graph& graph, const Node& layer) {
  const ValueId id = layer.operand("mat2");
  if (id == none || shape_of(graph.values[id]).size() != 2 ||
      element_count(graph.values[id]) == 0) {
    return {};
  }
  const Shape& stored = shape_of(graph.values[id]);
  return {stored[0].size, stored[1].size * packed_levels_per_byte(layer)};
}

at::Tensor packed_weight(const Graph& graph, Interpreter& interpreter, NodeId layer,
                         const at::Tensor& columns) {
  constexpr std::int64_t vectors_at_once = 256;
  const Node& node = graph.nodes[layer];
  const std::vector<std::int64_t> sizes = packed_weight_sizes(graph, node);
  const ValueId input = node.operand("self");
  if (sizes.empty() || input == none || node.results.empty() ||
      std::ranges::count(interpreter.unrunnable(), layer) > 0) {
    return {};
  }
  // With scales in float32, the result is not rounded to the model's 16 bits.
  std::vector<std::pair<ValueId, at::Tensor>> given{{input, {}}};
  for (const ValueId id : node.operands()) {
    const at::Tensor tensor = id == input ? at::Tensor() : interpreter.tensor(id);
    if (tensor.defined() && tensor.is_floating_point()) {
      given.emplace_back(id, tensor.to(at::kFloat));
    }
  }
  std::vector<at::Tensor> parts;
  try {
    for (const at::Tensor& some :
         (columns.defined() ? columns : at::arange(sizes[1], at::kLong)).split(vectors_at_once)) {
      given[0].second =
          at::zeros({some.size(0), sizes[1]}, at::kFloat).scatter_(1, some.unsqueeze(1), 1);
      parts.push_back(interpreter.evaluate({layer}, given, {node.results[0]})[0]);
    }
  } catch (const Error&) {
    return {};
  }
  return at::cat(parts).t().contiguous();
}

at::Tensor folded_bias(Interpreter& interpreter, const Node& norm, const at::Tensor& bias) {
  const auto read = [&](std::string_view name) { return interpreter.tensor(norm.operand(name)); };
  const at::Tensor gains = batch_norm_gains(interpreter, norm);
  const at::Tensor mean = read("running_mean");
  const at::Tensor shift = read("bias");
  const auto fits = [&](const at::Tensor& tensor) {
    return !tensor.defined() || tensor.sizes() == gains.sizes();
  };
  if (!gains.defined() || !mean.defined() || !fits(mean) || !fits(shift) || !fits(bias)) return {};
  at::Tensor folded = mean.to(at::kDouble).neg();
  if (bias.defined()) folded = folded.add(bias);
  folded = folded.mul(gains);
  return shift.defined() ? folded.add(shift) : folded;
}

at::Tensor scaler_gains(Interpreter& interpreter, const Graph& graph, const Node& scaler) {
  for (const ValueId operand : real_operands(scaler)) {
    const at::Tensor gains =
        graph.values[operand].is_constant ? interpreter.tensor(operand) : at::Tensor();
    if (gains.defined()) return gains.flatten().to(at::kDouble);
  }
  return {};
}

at::Tensor batch_norm_gains(Interpreter& interpreter, const Node& norm) {
  const auto read = [&](std::string_view name) {
    const at::Tensor tensor = interpreter.tensor(norm.operand(name));
    return tensor.defined() ? tensor.to(at::kDouble) : tensor;
  };
  const at::Tensor variance = read("running_var");
  const at::Tensor weight = read("weight");
  const Argument* eps = norm.argument("eps");
  if (!variance.defined() || eps == nullptr) return {};
  if (norm.operand("weight") != none && (!weight.defined() || weight.sizes() != variance.sizes())) {
    return {};
  }
  const at::Tensor gains = variance.add(eps->number().value_or(0)).rsqrt();
  return weight.defined() ? gains.mul(weight) : gains;
}

at::Tensor over_inputs(const at::Tensor& numbers, const at::Tensor& weight, std::int64_t groups) {
  std::vector<std::int64_t> sizes(static_cast<std::size_t>(weight.dim()), 1);
  sizes[0] = -1;
  sizes[1] = weight.size(1);
  const at::Tensor rows = numbers.reshape({groups, 1, -1});
  return (groups == 1 ? rows : rows.expand({groups, weight.size(0) / groups, -1})).reshape(sizes);
}

at::Tensor over_outputs(const at::Tensor& numbers, const at::Tensor& weight) {
  std::vector<std::int64_t> sizes(static_cast<std::size_t>(weight.dim()), 1);
  sizes[0] = -1;
  return numbers.reshape(sizes);
}

}  // namespace twinlens
