// Measures the gains of only those quantizers that matter, on only as many samples as it takes.
#pragma once

#include "core/engine/candidate_sweeps.h"

namespace twinlens {

// Fills in the candidate's sensitivity, from the first of these samples.
void measure_quick_sensitivity(CandidateSweeps& sweeps, Samples samples, const Report& report,
                               Comparison& comparison);

// The figures of each variant of a sweep.
std::vector<OutputFigures> variant_figures(const SweepSums& sums);

}  // namespace twinlens
