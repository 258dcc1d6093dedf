// Turns a comparison's figures into plain sentences. docs/diagnosing.md gives each cause's rule.
#pragma once

#include "core/report/report.h"

namespace twinlens {

// By measured gain, highest first. A NaN or an overflow comes before them all.
std::vector<Finding> find_causes(const Comparison& comparison);

// What bypassing the quantizer, or its group, gains at the first output.
std::optional<double> gain_of(const Comparison& comparison, const QuantizerInfo& quantizer);

// Whether it holds what only a diagnosis finds, which takes long to make again.
bool is_diagnosed(const Comparison& comparison);

// "finding 2", or why a quantizer that gains enough has none; otherwise empty.
std::string verdict_on(const Comparison& comparison, const QuantizerInfo& quantizer);
std::string no_finding_text(const Comparison& comparison);

// What the gains rest on; empty where there are none.
std::string sweep_text(const Report& report, const Comparison& comparison);
// More where each sample gives few output values, as a classifier's does.
std::size_t samples_for_a_sweep(const Report& report);

// Empty where a sweep over so many samples has enough output values to go by.
std::string chance_text(const Report& report, const Comparison& comparison, std::size_t samples);
// Adds that to the report's warnings.
void warn_of_chance(Report& report, std::size_t candidate, std::size_t samples);

}  // namespace twinlens
