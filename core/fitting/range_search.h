// Searches the range of an activation's quantizer, on a histogram of how much each value matters.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/graph/quantization.h"
#include "core/results/change.h"

namespace twinlens {

// The grids that a quantizer may have.
struct GridFamily {
  Grid levels;  // Only its levels count.
  bool is_symmetric = false;
  std::optional<ValueRange> bounds;  // No grid may reach beyond these.

  // The finest of those grids that covers the range.
  Grid covering(ValueRange range) const;
  // The same family in 16 bits.
  GridFamily widened() const;
};

// The bins grow with the values' size, so no range has to be known beforehand, and a mask's fill
// value leaves the other values their detail.
class ImportanceHistogram {
 public:
  // Each value counts by its squared gradient, and a little besides unless that is zero.
  void add(std::span<const float> values, std::span<const float> gradients);
  void merge(const ImportanceHistogram& other);

  // The noise that this grid is estimated to make at the outputs.
  double noise_of(const Grid& grid) const;
  // The range of the values that matter. Below it, room is left for a mask's fill value.
  ValueRange needed_range() const;
  // The grid with the least noise.
  Grid best_grid(const GridFamily& family) const;

 private:
  struct Bin {
    double value;
    double weight;
  };

  std::vector<Bin> bins() const;
  static double noise_in(const std::vector<Bin>& bins, const Grid& grid);

  std::vector<double> weights_;  // By the first bits of a value.
  float least_ = 0;              // Also of the values that do not matter.
};

}  // namespace twinlens
