// Runs the nodes of an ONNX file. Levels pass between integer operators as quantized tensors, so
// that they are measured in real values. An integer operator that is given floats, because a
// quantizer before it is bypassed, runs in its float form.
#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/graph/graph.h"
#include "core/graph/quantization.h"

namespace at {
class Tensor;
}

namespace twinlens {

// Gives each ONNX node its kernel. Returns why ONNX Runtime cannot run the nodes that get none.
std::unordered_map<NodeId, std::string> bind_onnx_kernels(Graph& graph);

// As `InferOnnxTypes` in core/onnx/onnx_file.h.
std::string infer_onnx_types(const std::string& model);

// Gives the current tensor of one of the graph's values.
using TensorLookup = std::function<at::Tensor(ValueId)>;

// What an integer operator computes from its operands' real values, before it rounds its result.
// Without `rounds_input`, an operator that would quantize its own input takes it as it is.
std::vector<at::Tensor> run_float_form(const Node& node, const TensorLookup& lookup,
                                       bool rounds_input = true);

// The first result of a float form, encoded as the integer operator itself would give it.
at::Tensor encoded_result(const Node& node, const at::Tensor& real, const TensorLookup& lookup);

// The values as DynamicQuantizeLinear and a DequantizeLinear after it would give them.
at::Tensor dynamically_rounded(const at::Tensor& input);

// The values as a quantized tensor of 8 bits on this grid.
at::Tensor quantized_on(const at::Tensor& values, const Grid& grid);

// Splits each byte along the last axis into its elements of `bits` bits, the lowest first. They
// are signed if the bytes are.
at::Tensor unpacked_bits(const at::Tensor& bytes, int bits);

}  // namespace twinlens
