// The weights that operators really compute with.
#pragma once

#include "core/ops/arguments.h"
#include "core/runtime/interpreter.h"

namespace twinlens {

// Decoded, with the output channels along the first axis. Undefined if it cannot be decoded.
at::Tensor weight_by_channel(Interpreter& interpreter, const WeightOperand& operand);

// What a batch norm in evaluation mode multiplies each channel by. Undefined where its statistics
// are not constants.
at::Tensor batch_norm_gains(Interpreter& interpreter, const Node& norm);

}  // namespace twinlens
