// Makes the runs that follow the first: the sensitivity sweep, and the search for a recipe.
#pragma once

#include "core/engine/study_state.h"

namespace twinlens {

// Adds the sensitivity, findings and recipe that the options ask for to a candidate that has been
// run. A what-if gets none of them.
void diagnose(const Study::State& study, const SampleSet& set, const RunOptions& options,
              std::size_t candidate, Report& report, const Progress& progress);

}  // namespace twinlens
