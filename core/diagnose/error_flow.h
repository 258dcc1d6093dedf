// Follows accumulated error from pair to pair: where it enters, and where it is too sudden to be
// believed.
#pragma once

#include "core/results/report.h"

namespace twinlens {

// Sets each pair's `drop_db` from its results and those of the pairs that feed it.
void compute_drops(const ModelInfo& reference, Comparison& comparison);

// Sets `is_doubtful` on the pairs whose inputs agree but whose results are uncorrelated.
void mark_doubtful_pairs(const ModelInfo& reference, Comparison& comparison);

// The pair where the SQNR drops most, or `none` if it nowhere drops by 3 dB.
std::size_t steepest_drop(const Measurements& measurements);

// The first pair that differs by more than float rounding, if its SQNR is below 30 dB; otherwise
// `none`. A fall from identical tensors has no size in dB, so it is never the steepest drop.
std::size_t first_sharp_difference(const Measurements& measurements);

}  // namespace twinlens
