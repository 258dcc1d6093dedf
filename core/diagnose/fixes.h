// Tries the remedies that fit each finding, so that no gain is promised without being measured.
#pragma once

#include "core/diagnose/trials.h"

namespace twinlens {

// Gives each of the first few findings the cheapest fix that gains about as much as any of its
// fixes. A finding that no fix helps gets none.
void add_fixes(const ModelInfo& reference, const Comparison& comparison,
               std::vector<Finding>& findings, const RunTrials& run);

}  // namespace twinlens
