// Makes the runs that follow the first: the sensitivity sweep, and the search for a recipe.
#pragma once

#include "core/engine/candidate_sweeps.h"

namespace twinlens {

// The samples that a run has covered, and what its shards have measured of the sweep already.
struct Covered {
  std::vector<std::size_t> samples;  // In order.
  std::vector<SweepSums> sweeps;     // For each candidate, or empty.
};

// Adds the sensitivity, findings and recipe that the options ask for to a candidate that has been
// run. A what-if gets none of them.
void diagnose(const Study::State& study, const SampleSet& set, const Covered& covered,
              const RunOptions& options, std::size_t candidate, Report& report,
              const Progress& progress);

// Those of the samples that sensitivity and a recipe are measured on.
Samples swept_samples(Samples samples, const RunOptions& options);

}  // namespace twinlens
