// The kinds of operator that the window colours and the matcher reasons about.
#pragma once

#include <cstdint>
#include <string_view>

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

}  // namespace twinlens
