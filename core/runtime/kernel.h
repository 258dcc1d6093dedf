// Finds the code that runs an operator. This header is slow to compile, so include it only where
// LibTorch's boxed values are needed.
#pragma once

#include <ATen/core/function_schema.h>
#include <ATen/core/ivalue.h>

#include <functional>
#include <optional>
#include <vector>

#include "core/graph/graph.h"

namespace c10 {
class OperatorHandle;
}  // namespace c10

namespace twinlens {

// The boxed arguments of an operator call, which the call replaces by the results.
using Stack = std::vector<c10::IValue>;

// Returns the current content of one of the graph's values.
using ValueLookup = std::function<c10::IValue(ValueId)>;

// The implementation of one operator.
struct Kernel {
  // The operator's signature. Null if it has none, as for Python's own operators; the arguments are
  // then passed by position.
  const c10::FunctionSchema* schema = nullptr;
  // Runs the operator, replacing the arguments on the stack by the results.
  std::function<void(Stack&)> call;
  // Runs an ONNX node, which fetches only the operands that it needs. `call` is then the node's
  // float form, if it has one.
  std::function<Stack(const Node&, const ValueLookup&)> run;
};

// Whether LibTorch can run the operator on any kind of tensor on the CPU.
bool has_cpu_kernel(const c10::OperatorHandle& op);

// The kernel for the node's operator, from Twinlens's own or from LibTorch. Returns nothing if the
// operator is unknown or needs a GPU, or if `is_operator_allowed` refuses it.
std::optional<Kernel> find_kernel(const Node& node);

// The kernel for one of torchao's operators. This function and the four below cover operators that
// LibTorch lacks, and return nothing for any other operator.
std::optional<Kernel> find_affine_kernel(const Node& node);

// The kernel for a higher-order operator that wraps another operator, such as auto_functionalized.
std::optional<Kernel> find_wrapping_kernel(const Node& node);

// The kernel for a quantized_decomposed operator.
std::optional<Kernel> find_quantized_kernel(const Node& node);

// The kernel for Python arithmetic on numbers, or for building or unpacking a list or tuple.
std::optional<Kernel> find_scalar_kernel(const Node& node);

// The kernel that decodes the weight of one of ONNX's integer operators.
std::optional<Kernel> find_decoding_kernel(const Node& node);

}  // namespace twinlens
