// Finds the code behind an operator. Heavy: include it only inside runtime/.
#pragma once

#include <ATen/core/function_schema.h>
#include <ATen/core/ivalue.h>

#include <functional>
#include <optional>
#include <vector>

#include "core/graph/graph.h"

namespace twinlens {

using Stack = std::vector<c10::IValue>;

struct Kernel {
  // Null for Python's own operators, whose arguments go by position.
  const c10::FunctionSchema* schema = nullptr;
  // Replaces the arguments by the results.
  std::function<void(Stack&)> call;
};

// Absent for an operator that is unknown, or refused because it reaches outside the model.
std::optional<Kernel> find_kernel(const Node& node);

// The kinds that LibTorch lacks.
std::optional<Kernel> find_affine_kernel(const Node& node);
std::optional<Kernel> find_wrapping_kernel(const Node& node);
std::optional<Kernel> find_quantized_kernel(const Node& node);
std::optional<Kernel> find_scalar_kernel(const Node& node);

}  // namespace twinlens
