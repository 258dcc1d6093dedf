// Judges a model's outputs by an objective.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/results/diagnosis.h"
#include "core/results/measurement.h"

namespace twinlens {

// The indices of the outputs that the objective goes by, given how they measured in a plain run.
// Outputs with no SQNR, such as indices, are left out; one with NaNs is not.
std::vector<std::size_t> judged_outputs(const Objective& objective,
                                        std::span<const Measurement> outputs);

// The judged output, or the part of one, with the lowest SQNR. An output that has no figure counts
// as noise with no signal.
std::optional<OutputPlace> worst_place(const OutputFigures& figures,
                                       std::span<const std::size_t> judged);

// The SQNR at that place.
Sqnr worst_judged(const OutputFigures& figures, std::span<const std::size_t> judged);

// The indices of the outputs whose SQNR is below the threshold, as a whole or in a part, or that
// could not be compared. Booleans and indices pass only if all their elements are equal.
std::vector<std::size_t> outputs_below(std::span<const Measurement> outputs, double threshold_db);

}  // namespace twinlens
