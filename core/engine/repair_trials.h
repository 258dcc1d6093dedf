// Measures the files that a repair tries, on the samples that choose among them.
#pragma once

#include "core/base/error.h"
#include "core/engine/candidate_sweeps.h"

namespace twinlens {

// A changed file could not be written or run. Other changes may still work.
class FailedTrial : public Error {
 public:
  using Error::Error;
};

// How one file does.
struct TrialScore {
  Recipe::Point point;
  std::optional<double> reference_metric;
  // The objective's noise in each sample: the outputs' noise as a share of their signal in all
  // samples, or the KL divergence. Infinite where it could not be measured.
  std::vector<double> noise;

  double total() const;
  // The standard error of that total.
  double uncertainty() const;
  // Whether it has less noise than `other` in more than a lucky sample or two.
  bool beats(const TrialScore& other) const;
};

// All arguments of the constructor must outlive this.
class RepairTrials {
 public:
  // `comparison` is the candidate's, with the objective to go by.
  RepairTrials(const Study::State& study, const SampleSet& set, const RunOptions& options,
               const Comparison& comparison, Samples samples, const Progress& progress);

  const TrialScore& baseline() const { return baseline_; }
  // What the gradients of a repair are to be taken of.
  const ScreenGoal& goal() const { return goal_; }

  // Has a changed file written to memory, and runs it. Absent if it has more than `max_bytes` of
  // weights, or falls so far behind `to_beat` that the other samples cannot help. Throws
  // FailedTrial.
  std::optional<TrialScore> score(const std::function<std::string()>& write,
                                  const TrialScore& to_beat, std::uint64_t max_bytes,
                                  const std::string& stage);

 private:
  double noise_in(const SweepSums::Outputs& sums) const;
  TrialScore score_of(const std::vector<SweepSums::Outputs>& samples, std::uint64_t bytes) const;

  const Study::State& study_;
  Samples samples_;
  const Progress& progress_;
  Objective objective_;
  std::vector<std::size_t> judged_;
  CandidateSweeps sweeps_;
  ScreenGoal goal_;
  std::vector<ScreenGoal::Place> places_;  // Also those that are exact in the candidate.
  TrialScore baseline_;
};

}  // namespace twinlens
