// Tells a fault from rounding. No device computes to the last bit what a file says, and how far a
// sound one strays depends on the stretch: a tipped rounding or a difference of close numbers makes
// much of a small error. So the stretch is also run with a little noise on every tensor, and a
// device may stray some times as far as that run does.
#pragma once

#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>

#include "core/device/stretch_check.h"

namespace twinlens {

// Adds noise to the results of a run.
class RoundingNoise {
 public:
  RoundingNoise(const Graph& graph, const Tolerance& tolerance);

  // The value's tensor with noise, or as it is if a device would not round it.
  at::Tensor added_to(ValueId value, const at::Tensor& tensor);

 private:
  const Graph& graph_;
  Tolerance tolerance_;
  at::Generator generator_;
};

// Compares one of a device's tensors with the file's, sample after sample.
class StretchSums {
 public:
  explicit StretchSums(const Tolerance& tolerance) : tolerance_(tolerance) {}

  // The tensors are as a run gives them. `noisy` is undefined if that run failed.
  void add(const at::Tensor& expected, const at::Tensor& device, const at::Tensor& noisy,
           const std::optional<Grid>& grid, std::size_t sample);

  Stretch result(std::string value) const;

 private:
  Tolerance tolerance_;
  double signal_ = 0;
  double noise_ = 0;
  double tolerated_ = 0;
  double tolerated_by_steps_ = 0;
  std::uint64_t mismatched_ = 0;
  bool is_within_one_level_ = true;
  double worst_excess_ = 0;
  std::size_t worst_sample_ = 0;
};

}  // namespace twinlens
