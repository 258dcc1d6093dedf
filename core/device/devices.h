// Opens the two kinds of device: a dump, and ONNX Runtime with its optimisations on. The model must
// outlive the device. Both functions throw Error, naming the file, the cause and the remedy.
#pragma once

#include <filesystem>

#include "core/analysis/device.h"
#include "core/base/progress.h"
#include "core/ops/prepared_model.h"
#include "core/results/deployment.h"

namespace twinlens {

// A device, and what the user should know of it.
struct OpenDevice {
  Device device;
  DeviceCheck check;  // So far, only how the dump's tensors were taken.
  std::vector<std::string> warnings;
};

// The samples that a dump must have been recorded on.
struct RecordedSamples {
  Sample first;
  std::size_t count = 0;
  bool may_be_more = false;  // The user has limited them, so the dump may hold others after them.
};

OpenDevice open_dump(const PreparedModel& model, const std::filesystem::path& path,
                     const RecordedSamples& samples, const Progress& progress);

// It has the model's outputs only, since asking for any other tensor would prevent fusions.
OpenDevice open_runtime(const PreparedModel& model);

}  // namespace twinlens
