// Compares two tensors of any type, sample after sample.
#pragma once

#include <ATen/core/Tensor.h>

#include <string>

#include "core/analysis/statistics.h"

namespace twinlens {

class Gauge {
 public:
  void add(const at::Tensor& reference, const at::Tensor& candidate);
  // A figure stands for all samples, so one that cannot be compared takes it away.
  void spoil(std::string problem);
  Measurement result() const;

 private:
  Statistics statistics_;
  bool discrete_ = false;
  std::uint64_t equal_ = 0;
  std::string problem_;
};

}  // namespace twinlens
