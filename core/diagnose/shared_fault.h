// Finds a few quantizers that cost an output much together, though none does alone.
#pragma once

#include <optional>

#include "core/diagnose/trials.h"

namespace twinlens {

// Bypasses ever more of the noisiest quantizers, and of those that gain most alone, and blames the
// smallest set that gains nearly as much at this place as any.
std::optional<Finding> blame_shared_fault(const Comparison& comparison, const OutputPlace& place,
                                          const RunTrials& run);

}  // namespace twinlens
