// The parts of a run that only deployed candidates have.
#pragma once

#include "core/device/devices.h"
#include "core/engine/candidate_sweeps.h"

namespace twinlens {

// The model that stands for this deployment of a file. Throws Error if the two do not go together.
PreparedModel deployed_model(PreparedModel model, const Deployment& deployment);

// The candidate's device; absent unless it is one.
std::optional<OpenDevice> open_device(const SampleRun& run, std::size_t candidate);

// Checks the device against its file, and replaces the candidate's findings by what that shows.
void check_device(const SampleRun& run, Samples samples, const OpenDevice& device,
                  std::size_t candidate, Report& report);

// Adds a simulated candidate's headroom and, unless it is a what-if, the findings on it and the
// recipe that keeps the fewest nodes in float32.
void check_ranges(const SampleRun& run, Samples samples, std::size_t candidate, Report& report);

}  // namespace twinlens
