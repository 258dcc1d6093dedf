// What Twinlens knows about an operator: what the window colours and the matcher reasons about.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace twinlens {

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
  Creation,
  Cast,
  Identity,
  Quantize,
  Control,
  Shape,
  Assertion,
};

// In lower case, as reports spell it.
std::string_view metatype_name(Metatype metatype);
std::optional<Metatype> metatype_named(std::string_view name);

enum class Trait : std::uint8_t {
  Plain,
  Commutative,    // Its two operands may swap.
  Random,         // Differs from run to run.
  Quantizes,      // Real values in, levels out.
  Dequantizes,    // Levels in, real values out.
  FakeQuantizes,  // Both at once, or into a quantized tensor, which stands for real values.
  Unwraps,        // A quantized tensor in, the values that it stands for out.
  ChoosesScale,   // Computes a dynamic quantizer's parameters.
};

struct OperatorInfo {
  std::string canonical;  // One name for every spelling: "aten::add" for add, add_ and __iadd__.
  Metatype metatype = Metatype::Unknown;
  Trait trait = Trait::Plain;
  std::vector<std::string> fused;  // The canonical operators that it also applies, in order.

  // It passes on its operand's values, perhaps in another order or type.
  bool only_moves() const {
    return metatype == Metatype::Identity || metatype == Metatype::Cast ||
           metatype == Metatype::Reshaping;
  }
};

}  // namespace twinlens
