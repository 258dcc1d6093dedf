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

// The output channels and the input features of the packed weight that this operator takes. Empty
// if the stored tensor is not a matrix.
std::vector<std::int64_t> packed_weight_sizes(const Graph& graph, const Node& layer);

// A packed weight in float32, with its output channels first; with `columns`, only those input
// features. The layout depends on the CPU, so the weight is read by running the operator on unit
// vectors. Returns an undefined tensor if the operator does not run.
at::Tensor packed_weight(const Graph& graph, Interpreter& interpreter, NodeId layer,
                         const at::Tensor& columns = {});

// What a batch norm in evaluation mode makes of the bias of the layer before it, in float64. An
// undefined `bias` counts as zero. Returns an undefined tensor if the statistics are not available.
at::Tensor folded_bias(Interpreter& interpreter, const Node& norm, const at::Tensor& bias);

// The factor by which a batch norm in evaluation mode multiplies each channel: weight /
// sqrt(running_var + eps). Returns an undefined tensor if those tensors are not available.
at::Tensor batch_norm_gains(Interpreter& interpreter, const Node& norm);

// The per-feature factors of one of `PreparedModel::scalers`, which scales a layer's input: the
// node's first constant operand, flattened and in float64. Undefined if the node has none.
at::Tensor scaler_gains(Interpreter& interpreter, const Graph& graph, const Node& scaler);

// Shapes a number for each input channel to broadcast over a weight with this many groups.
at::Tensor over_inputs(const at::Tensor& numbers, const at::Tensor& weight, std::int64_t groups);

// Shapes a number for each output channel to broadcast over a weight.
at::Tensor over_outputs(const at::Tensor& numbers, const at::Tensor& weight);

}  // namespace twinlens
