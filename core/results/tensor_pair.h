// The two tensors that one sample gives at a pair, for heat maps. Reports never hold them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>
#include "core/base/index.h"

namespace twinlens {

// Maps values to between -1 and 1: linearly up to about the mean magnitude, and logarithmically
// beyond, so that one outlier does not flatten the rest. Masks, NaN and infinity are ignored.
struct ValueScale {
  // The scale that fits all these values.
  static ValueScale of(std::initializer_list<std::span<const float>> planes);
  // Where the value lies on the scale, from -1 to 1.
  float share_of(float value) const;
  // The inverse of `share_of`.
  float value_at(float share) const;

  float peak = 0;
  float mean = 0;
};

// A two-dimensional slice of both tensors, and of their difference.
struct Plane {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  Sides<std::vector<float>> values;
  std::vector<float> difference;  // Candidate minus reference.
  ValueScale scale;
  ValueScale difference_scale;
};

// Both tensors in full, in row-major order, and the name of the sample that gave them.
struct TensorPair {
  std::string sample;
  std::vector<std::int64_t> shape;  // Of two axes or more.
  Sides<std::vector<float>> values;

  // The slice along two axes through `position`, which has an index for every axis.
  Plane plane(std::size_t row_axis, std::size_t column_axis,
              const std::vector<std::int64_t>& position) const;
  // The index of the element at which the two tensors differ most.
  std::vector<std::int64_t> worst_position() const;
};

}  // namespace twinlens
