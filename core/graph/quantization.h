// The plain values that describe a quantizer, shared by the IR and the results.
#pragma once

#include <cstdint>

namespace twinlens {

// How a model's file spells a quantizer.
enum class QuantizerKind : std::uint8_t {
  QuantizeDequantize,  // A quantize node, and the dequantize nodes that read it.
  Fake,                // One node that rounds, into floats or into a quantized tensor.
  Kernel,              // Rounding inside an operator, which has no node that could be skipped.
  Weight,              // A weight stored as levels. Its node is the operator that takes the weight.
};

// Whether the quantizer's nodes do nothing else. A kernel's and a weight's nodes are operators.
constexpr bool has_own_nodes(QuantizerKind kind) {
  return kind == QuantizerKind::QuantizeDequantize || kind == QuantizerKind::Fake;
}

// The part of a tensor that has a scale of its own.
enum class Granularity : std::uint8_t { Unknown, Tensor, Channel, Token, Group };

// The values that a quantizer with one fixed scale can give: (level - zero_point) * scale.
struct Grid {
  double scale = 1;
  double zero_point = 0;
  double lowest_level = 0;
  double highest_level = 0;

  // The real values of the lowest and the highest level.
  double low() const { return (lowest_level - zero_point) * scale; }
  double high() const { return (highest_level - zero_point) * scale; }
  bool operator==(const Grid&) const = default;
};

}  // namespace twinlens
