// Names the causes of a candidate's error. docs/diagnosing.md gives the rule for each cause.
#pragma once

#include <optional>
#include <vector>

#include "core/results/report.h"

namespace twinlens {

// The findings that the comparison's measurements and sensitivity support, by measured gain. A NaN
// or an overflow comes before them all, and a large float layer after them.
std::vector<Finding> find_causes(const Comparison& comparison);

// The index of the finding that blames this quantizer, its group or a set with it, if there is one.
std::optional<std::size_t> finding_on(const Comparison& comparison, std::size_t quantizer);

// Whether bypassing the quantizer gains enough for a finding, though nothing is wrong with it.
bool gains_without_cause(const Comparison& comparison, std::size_t quantizer);

}  // namespace twinlens
