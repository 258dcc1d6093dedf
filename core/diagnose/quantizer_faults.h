// Reads from a quantizer's own figures, and from its place in the graph, what is wrong with it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/diagnose/sensitivity.h"
#include "core/results/report.h"

namespace twinlens {

// Nothing is blamed for a smaller gain.
inline constexpr double least_gain_db = 3;
// A well-calibrated eight-bit quantizer has an SQNR of 35 to 45 dB.
inline constexpr double noisy_db = 30;
// An output below this always gets an explanation.
inline constexpr double low_output_db = 20;

// The quantizer's own SQNR; infinity if it was not measured.
double own_db(const Comparison& comparison, std::size_t quantizer);

// The quantizer and the others in its group.
std::vector<std::size_t> group_of(const ModelInfo& model, std::size_t quantizer);

// The fault that the quantizer's figures show, if they show one, whatever it costs the outputs.
std::optional<Cause> fault_of(const Comparison& comparison, std::size_t quantizer);

// The fault that this quantizer has in common with others, which are then blamed together:
// Uncalibrated, MaskInRange, ScaleMismatch, BiasOverflow or WrongAxis. One entry for each
// quantizer.
std::vector<std::optional<Cause>> common_faults(const Comparison& comparison);

// A finding that blames these quantizers for this gain, with the first one's figures as evidence.
Finding finding_for(const Comparison& comparison, Cause cause,
                    std::span<const std::size_t> quantizers, const Gain& gain);

}  // namespace twinlens
