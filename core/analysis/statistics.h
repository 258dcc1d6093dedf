// Pools the figures of two tensors over samples, in constant memory and double precision.
#pragma once

#include <cstdint>
#include <span>

#include "core/analysis/bins.h"

namespace twinlens {

class Statistics {
 public:
  // An element at or below its side's `mask_limits` on both sides is masked, and left out.
  template <typename Real>
  void add(std::span<const Real> reference, std::span<const Real> candidate,
           const Sides<double>& mask_limits);

  Measurement result() const;

 private:
  struct Sums {
    double signal = 0;
    double energy = 0;  // The candidate's.
    double product = 0;
    double noise = 0;
  };

  struct Chunk;
  void leave_out(Chunk& chunk, const Sides<double>& mask_limits);
  void add_chunk(Chunk& chunk, const Sides<double>& mask_limits);

  Sums sums_;
  double max_error_ = 0;
  Measurement counts_;
  Bins values_;
  Bins errors_;
};

}  // namespace twinlens
