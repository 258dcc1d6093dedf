// Finds where ONNX Runtime's optimisations change a model's results: first the lowest level that
// does, and then the shortest stretch of the graph that still shows it when it is cut out.
#pragma once

#include "core/device/stretch_check.h"

namespace twinlens {

// A stretch that ONNX Runtime computes differently from the file, on the file's own inputs to it.
struct RuntimeFault {
  OptimisationLevel level = OptimisationLevel::All;
  Stretch stretch;
  std::vector<NodeId> nodes;
  std::vector<std::string> kernels;  // The operators that ONNX Runtime puts in their place.
};

// Absent if the model is too large to cut, or does not differ once it is cut.
std::optional<RuntimeFault> find_runtime_fault(const PreparedModel& model, const Sample& sample,
                                               std::size_t index, const Progress& progress);

}  // namespace twinlens
