// Finds the stretch of a float16 or bfloat16 model that needs float32.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/diagnose/trials.h"

namespace twinlens {

// The 16-bit float type in which the candidate computes something that the reference does not.
std::optional<DType> narrow_type(const ModelInfo& reference, const Structure& structure);

// The names under which a pair can be kept in float: its own, and then each module around it.
std::vector<std::string> stretches_around(const ModelInfo& reference, const Pair& pair);

// Keeps in float the stretches where the SQNR drops most, and blames the smallest that removes most
// of the error at this place.
std::optional<Finding> blame_low_precision(const ModelInfo& reference, const Comparison& comparison,
                                           const OutputPlace& place, const RunTrials& run);

}  // namespace twinlens
