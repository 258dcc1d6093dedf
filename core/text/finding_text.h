// Says in words what a diagnosis found, and what it rests on.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/results/report.h"

namespace twinlens {

// What is wrong and where, with the figures that show it.
std::string finding_message(const Finding& finding, const Structure& structure);

// What the user can do about the finding.
std::string finding_advice(const Finding& finding, const Structure& structure);
// What the finding's fix changes, and what it was measured to give; empty if there is no fix, or
// if the message says so already.
std::string fix_outcome(const Finding& finding, const Structure& structure);
// The advice, and then the fix's outcome.
std::string finding_remedy(const Finding& finding, const Structure& structure);

// What to say in place of an empty list of findings.
std::string no_finding_text(const Comparison& comparison);

// "finding 2", or "no fault found" for a quantizer that gains enough but shows no fault; otherwise
// empty.
std::string finding_label(const Comparison& comparison, std::size_t quantizer);

// How many samples the gains were measured on; empty if there are no gains.
std::string sweep_text(const Report& report, const Comparison& comparison);

// Warns that a diagnosis rests on only so many output values; empty if the count is absent.
std::string chance_text(std::optional<std::uint64_t> too_few_values);

// Warns that a model's int8 kernels saturate, with the output's SQNR as it is and without that.
std::string saturation_text(const ModelInfo& model, const std::string& engine, const Sqnr& real,
                            const Sqnr& unsaturated);

// " It shares that weight with lm_head."; empty if no other layer reads the weight.
std::string tied_weight_text(const SizeEvidence& evidence, const Structure& structure);

}  // namespace twinlens
