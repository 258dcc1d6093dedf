// One sample's two tensors of a pair, for looking at. They are never saved.
#pragma once

#include <cstdint>
#include <string>
#include <vector>
#include "core/base/index.h"

namespace twinlens {

// Two axes of both tensors, and their difference.
struct Plane {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  Sides<std::vector<float>> values;
  std::vector<float> difference;  // Candidate minus reference.
  // The largest finite magnitudes, masks aside.
  float peak = 0;
  float peak_difference = 0;
};

struct TensorPair {
  std::string sample;
  std::vector<std::int64_t> shape;  // Of two axes or more.
  Sides<std::vector<float>> values;

  // `position` has an index for each axis; those of the two that are shown are ignored.
  Plane plane(std::size_t row_axis, std::size_t column_axis,
              const std::vector<std::int64_t>& position) const;
  // Where the two differ most.
  std::vector<std::int64_t> worst_position() const;
};

}  // namespace twinlens
