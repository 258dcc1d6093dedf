// Runs each stretch of a file on a device's own inputs to it, and compares the results.
#pragma once

#include <memory>

#include "core/analysis/device.h"
#include "core/base/progress.h"
#include "core/ops/prepared_model.h"
#include "core/results/deployment.h"

namespace twinlens {

// How far a sound device may stray from the file.
struct Tolerance {
  double relative_error = 0;  // Of each tensor.
  double margin = 1;          // On the squared error that this makes at the stretch's end.
  bool has_float16_range = false;
};

// A device may compute in float16, whatever it dumps, or in bfloat16 if it dumps that.
Tolerance tolerance_for(const std::vector<RecordedTensor>& tensors);
// ONNX Runtime's CPU computes in float32, unless the model has quantizers or 16-bit floats.
Tolerance runtime_tolerance(const PreparedModel& model);

// The model and the device must outlive it.
class StretchCheck {
 public:
  StretchCheck(const PreparedModel& model, const Device& device, const Tolerance& tolerance,
               const Progress& progress);
  ~StretchCheck();

  void add(const Sample& sample, std::size_t index);

  // Each of the device's values that a sample reached, in the order in which they are computed.
  std::vector<std::pair<ValueId, Stretch>> stretches() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The operators and quantizers that compute `end` from the values at which `is_start` holds, in
// order.
std::vector<NodeId> stretch_nodes(const Graph& graph, ValueId end,
                                  const std::function<bool(ValueId)>& is_start);

}  // namespace twinlens
