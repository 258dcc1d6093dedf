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
// Whether any candidate's figures are those of a what-if.
bool is_hypothetical(const Report& report);

// "finding 2", or why a quantizer that gains enough has none; otherwise empty.
std::string verdict_on(const Comparison& comparison, const QuantizerInfo& quantizer);
std::string no_finding_text(const Comparison& comparison);

}  // namespace twinlens
