// Gives ONNX's common operators a gradient, which ONNX Runtime does not have.
#pragma once

#include "core/runtime/kernel.h"

namespace twinlens {

// Runs the node in ONNX Runtime, on operands of the caller's choice.
using RunOnnxNode = std::function<Stack(const Stack&)>;

// Whether autograd is on, and records one of these operands.
bool needs_gradient(const Stack& operands);

// The node's results, recorded by autograd. Throws Error if its operator has no gradient here.
Stack run_with_gradient(const Node& node, const Stack& operands, const RunOnnxNode& run);

}  // namespace twinlens
