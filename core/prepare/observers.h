// Finds the scale with which a fused observer and fake quantizer really rounds.
#pragma once

#include "core/ops/quantizers.h"
#include "core/runtime/interpreter.h"

namespace twinlens {

// Reads arguments as numbers, through the interpreter, which must outlive the result. A fused fake
// quantizer ignores its stored scale and zero point, and derives both from its observer's range at
// each call. So where that range is the same for every sample, this gives the derived values.
NumberOf numbers_as_used(const Graph& graph, Interpreter& interpreter);

}  // namespace twinlens
