// Runs changed forms of one candidate on a study's samples.
#pragma once

#include <span>

#include "core/analysis/screen_goal.h"
#include "core/analysis/sweep.h"
#include "core/engine/study_state.h"

namespace twinlens {

// Indices of samples.
using Samples = std::span<const std::size_t>;

// Unwinds a diagnosis between two samples, when the user has asked for what is finished.
class Interrupted : public Cancelled {};

// Where samples come from, and who watches their run.
struct SampleRun {
  const Study::State& study;
  const SampleSet& set;
  const RunOptions& options;
  const Progress& progress;
};

// Is given a sample, its index, and a function to tell the share of the sample that is done.
using SampleWork =
    std::function<void(const StudySample&, std::size_t, const std::function<void(double)>&)>;

// Does the work on each sample in turn, and reports `stage` as it goes. Throws Interrupted.
void for_each_sample(const SampleRun& run, Samples samples, const std::string& stage,
                     const SampleWork& work);

// All arguments of the constructor must outlive this.
class CandidateSweeps {
 public:
  CandidateSweeps(const Study::State& study, const SampleSet& set, const RunOptions& options,
                  std::size_t candidate, const Objective& objective, const Progress& progress);

  // Runs each variant on top of `base`. `after_each` is given the total, and that sample's sums.
  SweepSums run(const ChangeSet& base, const std::vector<ChangeSet>& variants,
                const std::string& stage, Samples samples,
                const std::function<void(const SweepSums&, const SweepSums&)>& after_each = {});

  // Each quantizer's estimated share of the noise; absent where the reference has no gradient.
  std::optional<std::vector<std::optional<double>>> screen(const Comparison& comparison,
                                                           Probe probe, Samples samples) const;

  // Runs another model in the candidate's place, a few samples at a time, and returns each sample's
  // sums. It stops early unless `goes_on` says otherwise of those so far.
  std::vector<SweepSums::Outputs> run_instead(
      const Model& model, const std::string& stage, Samples samples,
      const std::function<bool(const std::vector<SweepSums::Outputs>&)>& goes_on);

 private:
  std::vector<SweepSums::Outputs> run_other(Samples samples);

  SampleRun run_;
  std::size_t candidate_;
  Sweep sweep_;
};

// The outputs and parts that the diagnosis goes by. For Probe::Error each has the same weight in
// its noise; for Probe::Random, in its signal, so that the worst counts most.
ScreenGoal screen_goal(const Comparison& comparison, Probe probe, bool ignore_padding);

}  // namespace twinlens
