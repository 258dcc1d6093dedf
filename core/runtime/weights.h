// Brings weights into one layout for comparison, and reads the per-channel factors that may be
// folded into them.
#pragma once

#include "core/ops/arguments.h"
#include "core/ops/prepared_model.h"
#include "core/runtime/interpreter.h"

namespace twinlens {

// Rearranges a weight so that its first axis is the output channel, and dequantizes a quantized
// tensor. Returns an undefined tensor if the weight is sparse or lacks the operand's channel axis.
at::Tensor weight_by_channel(at::Tensor weight, const WeightOperand& operand);

// The inverse of `weight_by_channel`: gives `by_channel` the layout, shape and type of the value
// `declared`. Returns an undefined tensor if the shapes do not fit, or for a grouped transposed
// convolution.
at::Tensor weight_as_operand(const at::Tensor& by_channel, const Value& declared,
                             const WeightOperand& operand);

// The factor by which a batch norm in evaluation mode multiplies each channel: weight /
// sqrt(running_var + eps). Returns an undefined tensor if those tensors are not available.
at::Tensor batch_norm_gains(Interpreter& interpreter, const Node& norm);

// The per-feature factors of one of `PreparedModel::scalers`, which scales a layer's input: the
// node's first constant operand, flattened and in float64. Undefined if the node has none.
at::Tensor scaler_gains(Interpreter& interpreter, const Graph& graph, const Node& scaler);

}  // namespace twinlens
