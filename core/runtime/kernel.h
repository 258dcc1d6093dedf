// Finds the code that runs an operator. This header is slow to compile, so include it only where
// LibTorch's boxed values are needed.
#pragma once

#include <ATen/core/function_schema.h>
#include <ATen/core/ivalue.h>

#include <functional>
#include <optional>
#include <vector>

#include "core/graph/graph.h"

namespace twinlens {

// The boxed arguments of an operator call, which the call replaces by the results.
using Stack = std::vector<c10::IValue>;

// The implementation of one operator.
struct Kernel {
  // The operator's signature. Null if it has none, as for Python's own operators; the arguments are
  // then passed by position.
  const c10::FunctionSchema* schema = nullptr;
  // Runs the operator, replacing the arguments on the stack by the results.
  std::function<void(Stack&)> call;
};

// The kernel for the node's operator, from Twinlens's own or from LibTorch. Returns nothing if the
// operator is unknown, or if `is_operator_allowed` refuses it.
std::optional<Kernel> find_kernel(const Node& node);

// The kernel for one of torchao's operators. This function and the three below cover operators that
// LibTorch lacks, and return nothing for any other operator.
std::optional<Kernel> find_affine_kernel(const Node& node);

// The kernel for a higher-order operator that wraps another operator, such as auto_functionalized.
std::optional<Kernel> find_wrapping_kernel(const Node& node);

// The kernel for a quantized_decomposed operator.
std::optional<Kernel> find_quantized_kernel(const Node& node);

// The kernel for Python arithmetic on numbers, or for building or unpacking a list or tuple.
std::optional<Kernel> find_scalar_kernel(const Node& node);

}  // namespace twinlens
