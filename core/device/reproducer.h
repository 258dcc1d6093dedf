// Writes one stretch of a model as a model of its own, with real inputs and results.
#pragma once

#include <filesystem>
#include <map>

#include "core/analysis/device.h"
#include "core/base/progress.h"
#include "core/ops/prepared_model.h"

namespace twinlens {

// What a reproducer shows.
struct BlamedStretch {
  std::vector<NodeId> nodes;  // In order.
  ValueId result = none;
  Sample sample;
  std::size_t index = 0;
  // The dump that gives the inputs and the wrong result. If it is null, the inputs are the file's
  // own, and the wrong result is ONNX Runtime's.
  const Device* dump = nullptr;
};

// The content of each file, by its name. docs/devices.md describes them. Throws Error.
std::map<std::string, std::string> reproducer_files(const PreparedModel& model,
                                                    const BlamedStretch& stretch,
                                                    const Progress& progress);

}  // namespace twinlens
