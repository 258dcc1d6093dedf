#include "core/runtime/weights.h"

namespace twinlens {

at::Tensor weight_by_channel(Interpreter& interpreter, const WeightOperand& operand) {
  const at::Tensor weight = interpreter.weight(operand.value);
  const auto axis = static_cast<std::int64_t>(operand.channel_axis);
  if (!weight.defined() || axis >= weight.dim()) return {};
  const std::int64_t groups = operand.transposed_groups;
  if (groups <= 1 || weight.size(0) % groups != 0) return weight.movedim(axis, 0);
  return weight.unflatten(0, {groups, -1}).transpose(1, 2).flatten(0, 1);
}

at::Tensor batch_norm_gains(Interpreter& interpreter, const Node& norm) {
  const auto read = [&](std::string_view name) {
    const at::Tensor tensor =
        norm.operand(name) == none ? at::Tensor() : interpreter.weight(norm.operand(name));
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
