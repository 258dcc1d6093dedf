// Measures how each tensor of a float32 model would fit a 16-bit float type. It runs the float
// model, since everything after the first overflow of a simulated one is infinite.
#pragma once

#include <memory>

#include "core/base/progress.h"
#include "core/graph/model.h"
#include "core/results/deployment.h"

namespace twinlens {

// What was seen of one tensor.
struct TensorRange {
  Headroom headroom;
  // It is never zero or negative, as a divisor is not, but some of its elements would round to
  // zero.
  bool loses_positives = false;
};

// The model must outlive it.
class RangeSurvey {
 public:
  RangeSurvey(const Model& model, DType type, const Progress& progress);
  ~RangeSurvey();

  void add(const Sample& sample, std::size_t index);

  // Absent for a value that is no float32 tensor, or that no sample reached. Weights count too.
  std::optional<TensorRange> range_of(ValueId value);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace twinlens
