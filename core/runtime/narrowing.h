// Simulates a float32 model in a 16-bit float type, as a GPU runs it: weights and results have 16
// bits, and each operator computes in float32 inside.
#pragma once

#include "core/runtime/kernel.h"

namespace twinlens {

// Runs a node on its operands in float32, and rounds its results and what it wrote in place.
Stack run_narrowed(const Node& node, DType type, const ValueLookup& lookup,
                   const std::function<Stack(const ValueLookup&)>& run);

}  // namespace twinlens
