// A histogram that needs no first pass.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "core/report/measurement.h"

namespace twinlens {

// Bins are a power of two wide and lie on multiples of that width. When values outgrow the range,
// the width doubles and neighbours merge, exactly: so the result is the same in any order.
class Bins {
 public:
  static constexpr std::size_t most_at_once = 2048;

  // Call it for each side's extremes before counting them.
  void cover(double least, double most);
  // At most `most_at_once` values.
  void count(Side side, std::span<const double> values);
  void count(Side side, std::span<const float> values);
  void merge(Bins other);
  std::optional<Histogram> histogram() const;

 private:
  static constexpr int capacity = 128;

  double least_ = std::numeric_limits<double>::infinity();
  double most_ = -std::numeric_limits<double>::infinity();
  int exponent_ = -1000;    // A bin is 2^exponent wide.
  std::int64_t first_ = 0;  // The first bin starts at this many widths.
  Sides<std::vector<std::uint64_t>> counts_;
};

}  // namespace twinlens
