// Pools the figures of two tensors over samples, in constant memory and double precision.
#pragma once

#include <cstdint>
#include <span>
#include "core/analysis/bins.h"

namespace twinlens {

class Statistics {
 public:
  struct Sums {
    double signal = 0;
    double energy = 0;  // The candidate's.
    double product = 0;
    double noise = 0;
    Sides<double> plain{};

    Sums& operator+=(const Sums& other);
  };

  // Histograms are most of the work.
  explicit Statistics(bool with_histograms = true) : with_histograms_(with_histograms) {}

  // An element at or below its side's `mask_limits` on both sides is masked, and left out.
  // Returns the sums of these elements alone.
  template <typename Real>
  Sums add(std::span<const Real> reference, std::span<const Real> candidate,
           const Sides<double>& mask_limits);
  void merge(const Statistics& other);

  Measurement result() const;

 private:
  template <typename Real>
  struct Chunk;
  template <typename Real>
  Sums record(const Chunk<Real>& chunk);
  template <typename Real>
  Sums add_with_care(std::span<const Real> reference, std::span<const Real> candidate,
                     const Sides<double>& mask_limits);

  bool with_histograms_;
  Sums sums_;
  double max_error_ = 0;
  Measurement counts_;
  Bins values_;
  Bins errors_;
};

}  // namespace twinlens
