// The weights that operators really compute with.
#pragma once

#include "core/ops/arguments.h"
#include "core/ops/prepared_model.h"
#include "core/runtime/interpreter.h"

namespace twinlens {

// The operand's tensor, with the output channels along the first axis. Undefined if that cannot be.
at::Tensor weight_by_channel(at::Tensor weight, const WeightOperand& operand);
// The way back, for another weight of that shape. Undefined where there is none.
at::Tensor weight_as_operand(const at::Tensor& by_channel, const Value& declared,
                             const WeightOperand& operand);

// What a batch norm in evaluation mode multiplies each channel by. Undefined where its statistics
// are not constants.
at::Tensor batch_norm_gains(Interpreter& interpreter, const Node& norm);

// The constant that one of `PreparedModel::scalers` multiplies by, flattened.
at::Tensor scaler_gains(Interpreter& interpreter, const Graph& graph, const Node& scaler);

}  // namespace twinlens
