// How many samples a diagnosis rests on, and whether they are enough.
#pragma once

#include <string>
#include "core/report/report.h"

namespace twinlens {

// What the gains rest on; empty where there are none.
std::string sweep_text(const Report& report, const Comparison& comparison);
// More where each sample gives few output values, as a classifier's does.
std::size_t samples_for_a_sweep(const Report& report);

// Empty where a sweep over so many samples has enough output values to go by.
std::string chance_text(const Report& report, const Comparison& comparison, std::size_t samples);
// Adds that to the report's warnings.
void warn_of_chance(Report& report, std::size_t candidate, std::size_t samples);

}  // namespace twinlens
