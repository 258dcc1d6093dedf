// A histogram that widens as values arrive, and so needs no first pass to find their range.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "core/results/run_sums.h"

namespace twinlens {

// Counts both sides' values in the same bins. A bin is a power of two wide and starts at a multiple
// of that width. When values outgrow the range, the width doubles and neighbouring bins merge
// exactly, so the result is the same in any order.
class GrowingHistogram {
 public:
  // The most values that one call of `count` takes.
  static constexpr std::size_t most_at_once = 2048;

  // Widens the range to include these values. Call it before counting any value between them.
  void cover(double least, double most);

  // Counts values of one side.
  void count(Side side, std::span<const double> values);
  void count(Side side, std::span<const float> values);

  // The counts so far, and the way to add another histogram's.
  HistogramSums sums() const { return {least_, most_, counts_}; }
  void merge(const HistogramSums& sums);

  // The bins that the values span; absent if nothing was counted.
  std::optional<Histogram> histogram() const;

 private:
  static constexpr int capacity = 128;

  double least_ = std::numeric_limits<double>::infinity();
  double most_ = -std::numeric_limits<double>::infinity();
  int exponent_ = -1000;    // A bin is 2^exponent wide.
  std::int64_t first_ = 0;  // The first bin starts at this many widths from zero.
  Sides<std::vector<std::uint64_t>> counts_;
};

}  // namespace twinlens
