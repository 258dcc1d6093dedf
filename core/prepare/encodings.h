// Finds how each weight is stored, and so the quantizers of weights.
#pragma once

#include "core/ops/prepared_model.h"
#include "core/runtime/interpreter.h"

namespace twinlens {

// Fills in `encodings`, and adds to `quantizers`.
void find_encodings(PreparedModel& prepared, Interpreter& interpreter);

}  // namespace twinlens
