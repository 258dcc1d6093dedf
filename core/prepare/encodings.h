// Finds how each weight is stored, and so the quantizers of weights and biases.
#pragma once

#include "core/ops/prepared_model.h"
#include "core/runtime/interpreter.h"

namespace twinlens {

// Fills in the model's `encodings`, and adds a quantizer for each quantized weight and bias.
void find_encodings(PreparedModel& prepared, const Readers& readers, Interpreter& interpreter,
                    const NumberOf& number_of);

}  // namespace twinlens
