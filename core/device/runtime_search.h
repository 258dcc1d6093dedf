// Finds where ONNX Runtime's optimisations change a model's results: a stretch of the graph that
// differs when it is cut out, the lowest level at which it does, and then its shortest part that
// still does.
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

// Absent if no stretch differs, of those that can be cut out.
std::optional<RuntimeFault> find_runtime_fault(const PreparedModel& model, const Sample& sample,
                                               std::size_t index, const Progress& progress);

}  // namespace twinlens
