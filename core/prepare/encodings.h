// Finds how each weight is stored, and so the quantizers of weights.
#pragma once

#include "core/ops/prepared_model.h"
#include "core/runtime/interpreter.h"

namespace twinlens {

// Fills in the model's `encodings`, and adds a quantizer for each quantized weight.
void find_encodings(PreparedModel& prepared, Interpreter& interpreter);

}  // namespace twinlens
