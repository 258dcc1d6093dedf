#include "core/runtime/weights.h"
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

at::Tensor scaler_gains(Interpreter& interpreter, const Graph& graph, const Node& scaler) {
  for (const ValueId operand : scaler.operands()) {
    const at::Tensor gains =
        graph.values[operand].is_constant ? interpreter.tensor(operand) : at::Tensor();
    if (gains.defined()) return gains.flatten().to(at::kDouble);
  }
  return {};
}

at::Tensor batch_norm_gains(Interpreter& interpreter, const Node& norm) {
  const auto read = [&](std::string_view name) {
    const at::Tensor tensor =
        norm.operand(name) == none ? at::Tensor() : interpreter.tensor(norm.operand(name));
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

}  // namespace twinlens
