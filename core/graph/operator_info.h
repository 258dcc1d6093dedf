// What Twinlens knows about an operator beyond its name. The matcher and the diagram rely on it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace twinlens {

// The family that an operator belongs to. For example, conv1d and conv2d are both Convolution.
enum class Metatype : std::uint8_t {
  Unknown,
  Input,
  Convolution,
  Linear,
  Matmul,
  Embedding,
  Recurrent,
  Attention,
  Normalisation,
  Activation,
  Pooling,
  Resampling,
  Arithmetic,
  Reduction,
  Comparison,
  Reshaping,
  Concatenation,
  Indexing,
  Creation,  // Makes a new tensor, as zeros and arange do.
  Cast,
  Identity,  // Returns its operand's values unchanged, as clone and detach do.
  Quantize,  // Quantizes, dequantizes or computes quantization parameters.
  Control,   // Control flow, higher-order operators, and lists and tuples.
  Shape,     // Reads or computes tensor sizes.
  Assertion,
};

// The metatype's name in lower case, as reports and rules files spell it.
std::string_view metatype_name(Metatype metatype);

// The metatype that `metatype_name` gives this name, if there is one.
std::optional<Metatype> metatype_named(std::string_view name);

// A property of an operator that needs special handling. "Levels" are the integers, or
// low-precision floats, that a quantizer maps real values to.
enum class Trait : std::uint8_t {
  Plain,          // Needs no special handling.
  Commutative,    // Its two operands can be swapped.
  Random,         // Its result depends on the random number generator.
  Quantizes,      // Converts real values to levels.
  Dequantizes,    // Converts levels to real values.
  FakeQuantizes,  // Rounds real values, and returns floats or a PyTorch quantized tensor.
  Unwraps,        // Converts a PyTorch quantized tensor to the floats that it represents.
  ChoosesScale,   // Computes a dynamic quantizer's scale and zero point.
  PacksWeight,    // A matrix product that takes its weight as levels, in a layout of its own.
};

// The operator registry's description of one operator.
struct OperatorInfo {
  std::string canonical;  // One name for every spelling: "aten::mul" for mul, mul_ and multiply.
  Metatype metatype = Metatype::Unknown;
  Trait trait = Trait::Plain;
  // For a fused operator, the canonical names of the operators that it applies afterwards, in
  // order.
  std::vector<std::string> fused;

  // Whether the operator only copies, reshapes or casts its operand, and computes no new values.
  bool only_moves_data() const {
    return metatype == Metatype::Identity || metatype == Metatype::Cast ||
           metatype == Metatype::Reshaping;
  }
  bool is_matrix_product() const {
    return metatype == Metatype::Linear || metatype == Metatype::Matmul;
  }
  // Whether each feature of its result is a weighted sum of its operand's features.
  bool mixes_features() const { return is_matrix_product() || metatype == Metatype::Convolution; }
};

}  // namespace twinlens
