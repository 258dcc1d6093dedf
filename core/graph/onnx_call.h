// What ONNX Runtime needs in order to run one node of an ONNX file, as plain values.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/graph/graph.h"
#include "core/graph/quantization.h"

namespace twinlens {

// A model of one node, whose inputs get their types when the operands are known.
struct OneNodeModel {
  // One value that the node takes at run time.
  struct Input {
    int element_type = 0;  // As ONNX numbers it; 0 where the file does not say.
    // A serialised TypeProto, for what LibTorch cannot hold: sequences, maps and strings.
    std::string other_type;
    // The shape of a stored tensor that packs several elements into each byte.
    std::optional<std::vector<std::int64_t>> packed_shape;
  };

  std::string bytes;  // A serialised ModelProto. Equal nodes have equal bytes.
  std::vector<Input> inputs;
};

// What an integer operator computes, in real values and before it rounds its result.
struct FloatForm {
  OneNodeModel model;
  std::vector<std::string> operands;  // The name of the node's argument for each of its inputs.
  bool adds_bias = false;             // The argument "bias" is added to its result.
};

// How a node of an ONNX file runs. Its arguments that are not descriptive are the inputs of
// `model`, in order.
struct OnnxCall {
  // What the first result holds.
  enum class Result : std::uint8_t {
    Plain,
    Levels,         // Levels on `grid`. The interpreter gives them as a quantized tensor.
    DynamicLevels,  // Likewise, with the second and third results as their scale and zero point.
    MovedLevels,    // Levels of the first operand, which keep that operand's grid.
    Sums,           // Integer sums, in units of the input's scale times the weight's.
  };

  OneNodeModel model;
  Result result = Result::Plain;
  std::optional<Grid> grid;
  std::optional<FloatForm> float_form;
  bool rounds_input = false;   // The operator quantizes its first operand itself, dynamically.
  bool packs_weights = false;  // ONNX Runtime must be given its stored operands before it runs.
};

// Whether the node is an ONNX integer operator that can also run in float.
inline bool has_float_form(const Node& node) { return node.onnx && node.onnx->float_form; }

// How many bits an element of this ONNX type has, if that is fewer than 8; otherwise 0.
constexpr int packed_bits(int element_type) {
  constexpr int uint4 = 21;
  constexpr int float4 = 23;
  constexpr int uint2 = 25;
  constexpr int int2 = 26;
  if (element_type >= uint4 && element_type <= float4) return 4;
  return element_type == uint2 || element_type == int2 ? 2 : 0;
}

// The IR's type for an ONNX element type, or Unknown. A type of fewer than 8 bits gives a byte.
DType dtype_of_onnx(int element_type);

// ONNX's number for an element type, or 0. A quantized type gives the type of its levels.
int onnx_element_type(DType dtype);

}  // namespace twinlens
