// Sets a run's metrics up, and completes their results with what the samples know.
#pragma once

#include "core/engine/study_state.h"
#include "core/results/metric_sums.h"

namespace twinlens {

// How the run of all pairs scores its outputs.
Scoring scoring_for(const RunOptions& options);

// How a sweep does: by the objective's metric alone, if it has one.
Scoring sweep_scoring(const RunOptions& options, const Objective& objective);

// The objective, with the output that its metric was measured on. Throws Error if it was not.
Objective resolved_objective(const RunOptions& options, const Comparison& comparison);

// Says where each of the candidate's changed examples is stored, and adds the warnings about its
// labels, metrics and padding to the report.
void complete_task(const TaskSums& sums, const SampleSet& set, std::size_t candidate,
                   Report& report);

}  // namespace twinlens
