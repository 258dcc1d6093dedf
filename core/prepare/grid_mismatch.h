// Finds tensors that are quantized on one grid and dequantized on another.
#pragma once

#include "core/ops/prepared_model.h"
#include "core/runtime/interpreter.h"

namespace twinlens {

// Sets each quantizer's `mismatch`. Levels are followed through the operators that only move them,
// as into a cache and out again.
void find_grid_mismatches(PreparedModel& prepared, const Readers& readers,
                          Interpreter& interpreter);

}  // namespace twinlens
