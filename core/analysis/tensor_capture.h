// Runs one sample again, to get the two tensors of one pair.
#pragma once

#include "core/analysis/lockstep.h"
#include "core/base/progress.h"
#include "core/match/match.h"
#include "core/results/change.h"
#include "core/results/tensor_pair.h"

namespace twinlens {

// Runs each model up to its value in `values`, and copies the two tensors. Throws Error if they
// are too large to show, or differ in shape.
TensorPair tensors_of(const Sides<ValueId>& values, const PreparedModel& reference_model,
                      const CandidateSetup& setup, const Sides<Sample>& sample, std::size_t index,
                      const Progress& progress);

}  // namespace twinlens
