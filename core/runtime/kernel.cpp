#include "core/runtime/kernel.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/csrc/jit/runtime/operator.h>

#include <algorithm>
#include <array>

#include "core/runtime/library.h"

namespace twinlens {

bool has_cpu_kernel(const c10::OperatorHandle& op) {
  using enum c10::DispatchKey;
  return std::ranges::any_of(
      std::array{CPU, QuantizedCPU, SparseCPU, SparseCsrCPU, MkldnnCPU, NestedTensorCPU},
      [&](c10::DispatchKey key) { return op.hasComputedKernelForDispatchKey(key); });
}

std::optional<Kernel> find_kernel(const Node& node) {
  if (node.onnx) return node.onnx_kernel ? std::optional(*node.onnx_kernel) : std::nullopt;
  for (const auto find : {find_quantized_kernel, find_affine_kernel, find_scalar_kernel,
                          find_wrapping_kernel, find_decoding_kernel}) {
    if (auto kernel = find(node)) return kernel;
  }
  if (!is_operator_allowed(node.op)) return std::nullopt;
  if (const auto handle = c10::Dispatcher::singleton().findSchema({node.op, node.overload})) {
    if (!has_cpu_kernel(*handle)) return std::nullopt;
    return Kernel{&handle->schema(), [op = *handle](Stack& stack) { op.callBoxed(stack); }};
  }
  // TorchScript's operators on numbers and lists are not the dispatcher's.
  const auto op = torch::jit::findOperatorFor({node.op, node.overload});
  if (!op || !op->hasOperation() || op->schema().is_vararg()) return std::nullopt;
  return Kernel{&op->schema(), [op](Stack& stack) { op->getOperation()(stack); }};
}

}  // namespace twinlens
