// The stages of a run, which a whole run, a shard and a merge put together in their own ways.
#pragma once

#include "core/analysis/lockstep.h"
#include "core/engine/deployed_run.h"
#include "core/engine/diagnosing.h"
#include "core/engine/thread_scope.h"

namespace twinlens {

// One run of a study's models. All arguments of the constructor must outlive it.
class StudyRun {
 public:
  // Finds the samples. `structure` is the study's report before any run.
  StudyRun(const Study::State& study, Report structure, const RunOptions& options,
           const Progress& progress);

  const SampleSet& samples() const { return set_; }
  Lockstep& lockstep() { return lockstep_; }
  Report& report() { return report_; }

  // Runs these samples, and returns the sum of their hashes. After an interruption, `indices` holds
  // those that were run.
  Hash run(std::vector<std::size_t>& indices);

  // Turns the sums so far into figures, and makes the diagnosis that the options ask for.
  Report finish(const Covered& covered, Hash samples);

 private:
  void check_deployment(Samples samples, std::size_t candidate);

  const Study::State& study_;
  const RunOptions& options_;
  const Progress& progress_;
  ThreadScope threads_;
  std::string engine_;
  SampleSet set_;
  Report report_;
  std::vector<std::optional<OpenDevice>> devices_;  // For each candidate.
  Lockstep lockstep_;
};

}  // namespace twinlens
