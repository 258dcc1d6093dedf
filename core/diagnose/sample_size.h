// Whether a diagnosis rests on enough samples.
#pragma once

#include <cstdint>
#include <optional>

#include "core/results/report.h"

namespace twinlens {

// How many samples a quick diagnosis starts with: few, but enough to give a steady figure.
std::size_t samples_for_a_screen(const Report& report, const Comparison& comparison);

// How many samples to propose for a sweep. It is more where each sample gives few output values, as
// a classifier's does.
std::size_t samples_for_a_sweep(const Report& report);

// How many values the smallest judged output has over so many samples, if they are so few that
// gains may be chance. Absent if they are enough.
std::optional<std::uint64_t> too_few_values(const Report& report, const Comparison& comparison,
                                            std::size_t samples);

}  // namespace twinlens
