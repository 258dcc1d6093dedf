// Reduces two arrays of numbers to sums and histograms, in constant memory.
#pragma once

#include <cstdint>
#include <span>

#include "core/analysis/growing_histogram.h"

namespace twinlens {

// The sums and histograms of all the elements that were added, in double precision.
class ElementStatistics {
 public:
  // The histograms are most of the work, so they can be left out.
  explicit ElementStatistics(bool with_histograms = true) : with_histograms_(with_histograms) {}

  // Adds corresponding elements, and returns the sums of these alone. An element that is at or
  // below its side's `mask_limits` on both sides is a mask, and is left out.
  template <typename Real>
  ErrorSums add(std::span<const Real> reference, std::span<const Real> candidate,
                const Sides<double>& mask_limits);

  // The sums and histograms so far, and the way to add those of other samples.
  TensorSums sums() const { return {{sums_}, values_.sums(), errors_.sums()}; }
  void merge(const TensorSums& other);

  // The figures so far. `more` holds any sums that the caller keeps for the same elements.
  Measurement result(ErrorSums more = {}) const;

 private:
  template <typename Real>
  struct Chunk;

  template <typename Real>
  ErrorSums record(const Chunk<Real>& chunk);
  template <typename Real>
  ErrorSums add_irregular(std::span<const Real> reference, std::span<const Real> candidate,
                          const Sides<double>& mask_limits);

  bool with_histograms_;
  ErrorSums sums_;
  GrowingHistogram values_;
  GrowingHistogram errors_;
};

}  // namespace twinlens
