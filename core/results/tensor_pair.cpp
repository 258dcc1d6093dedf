#include "core/results/tensor_pair.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace twinlens {
namespace {

// Masks hold their type's lowest value, which would leave no colour for anything else.
float magnitude(float value) {
  return std::isfinite(value) && value > -1e37F ? std::abs(value) : 0;
}

}  // namespace

ValueScale ValueScale::of(std::initializer_list<std::span<const float>> planes) {
  ValueScale scale;
  double sum = 0;
  double count = 0;
  for (const std::span<const float> plane : planes) {
    for (const float value : plane) {
      scale.peak = std::max(scale.peak, magnitude(value));
      sum += magnitude(value);
      count += magnitude(value) > 0 ? 1 : 0;
    }
  }
  scale.mean = static_cast<float>(sum / std::max(count, 1.0));
  return scale;
}

float ValueScale::share_of(float value) const {
  return value == 0 ? 0 : std::asinh(value / mean) / std::asinh(peak / mean);
}

float ValueScale::value_at(float share) const {
  return peak == 0 ? 0 : mean * std::sinh(share * std::asinh(peak / mean));
}

Plane TensorPair::plane(std::size_t row_axis, std::size_t column_axis,
                        const std::vector<std::int64_t>& position) const {
  std::vector<std::int64_t> strides(shape.size(), 1);
  std::int64_t start = 0;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (axis > 0) strides[axis - 1] = strides[axis] * shape[axis];
    if (axis != row_axis && axis != column_axis) start += position[axis] * strides[axis];
  }
  Plane plane{row_axis == column_axis ? 1 : shape[row_axis], shape[column_axis]};
  for (std::int64_t cell = 0; cell < plane.rows * plane.columns; ++cell) {
    const auto at = static_cast<std::size_t>(start + (cell / plane.columns * strides[row_axis]) +
                                             (cell % plane.columns * strides[column_axis]));
    for (const Side side : both_sides) plane.values[side].push_back(values[side].at(at));
    const bool equal = values[Candidate][at] == values[Reference][at];
    plane.difference.push_back(equal ? 0 : values[Candidate][at] - values[Reference][at]);
  }
  plane.scale = ValueScale::of({plane.values[Reference], plane.values[Candidate]});
  plane.difference_scale = ValueScale::of({plane.difference});
  return plane;
}

std::vector<std::int64_t> TensorPair::worst_position() const {
  std::int64_t worst = 0;
  float largest = 0;
  for (std::size_t at = 0; at < values[Reference].size(); ++at) {
    const float error = magnitude(values[Candidate][at] - values[Reference][at]);
    if (error <= largest) continue;
    largest = error;
    worst = static_cast<std::int64_t>(at);
  }
  std::vector<std::int64_t> position(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; worst /= shape[axis]) {
    position[axis] = worst % shape[axis];
  }
  return position;
}

}  // namespace twinlens
