// The plain values that describe a quantizer, shared by the IR and the results.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace twinlens {

// How a model's file spells a quantizer.
enum class QuantizerKind : std::uint8_t {
  QuantizeDequantize,  // A quantize node, and the dequantize nodes that read it.
  Fake,    // One node, or a stretch of arithmetic, that rounds into floats or a quantized tensor.
  Kernel,  // Rounding inside an operator, which has no node that could be skipped.
  Weight,  // A weight stored as levels. Its node is the operator that takes the weight.
  Bias,    // A bias stored as levels. Its node is the operator that takes the bias.
};

// Whether the quantizer's nodes do nothing else. The other kinds' nodes are operators.
constexpr bool has_own_nodes(QuantizerKind kind) {
  return kind == QuantizerKind::QuantizeDequantize || kind == QuantizerKind::Fake;
}

// Whether the quantizer rounds a tensor of the model's file, and not an activation.
constexpr bool is_stored(QuantizerKind kind) {
  return kind == QuantizerKind::Weight || kind == QuantizerKind::Bias;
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

// The grid of so many levels that covers the range. Zero stays on a level, as in every PyTorch
// quantizer.
inline Grid grid_over(double least, double most, double levels) {
  const double low = std::min(least, 0.0);
  const double scale = std::max((std::max(most, 0.0) - low) / (levels - 1), 1e-30);
  return {scale, std::round(-low / scale), 0, levels - 1};
}

// How a dequantize node's grid differs from the one that its levels were quantized on. With a scale
// for each channel, these are the largest differences.
struct GridMismatch {
  double scale_ratio = 1;       // The dequantize node's scale, divided by the quantize node's.
  double zero_point_shift = 0;  // The dequantize node's zero point, minus the quantize node's.

  bool operator==(const GridMismatch&) const = default;
};

}  // namespace twinlens
