// Completes a diagnosis with the causes that only further runs can show.
#pragma once

#include "core/diagnose/trials.h"

namespace twinlens {

// All findings for a comparison whose sensitivity has been measured, each with a measured fix where
// one helps. To those of `find_causes` it adds the faults of sets of quantizers and of stretches in
// 16 bits. A low output that none of them explains gets a finding on the whole model.
std::vector<Finding> explain_outputs(const ModelInfo& reference, const Comparison& comparison,
                                     const RunTrials& run);

}  // namespace twinlens
