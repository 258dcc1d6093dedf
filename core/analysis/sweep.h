// Runs many changed variants of one candidate, and measures only their outputs.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/analysis/scoring.h"
#include "core/base/progress.h"
#include "core/graph/examples.h"
#include "core/match/match.h"
#include "core/results/change.h"
#include "core/results/diagnosis.h"
#include "core/results/metric_sums.h"

namespace twinlens {

// The sums of every output in each run of a sweep, over some samples.
struct SweepSums {
  // The sums of one run.
  struct Outputs {
    // For each output: the sums of the whole, and then of each of its parts. Sums are absent if
    // they could not be compared in one of the samples.
    std::vector<std::vector<std::optional<ErrorSums>>> errors;
    TaskSums task;  // The objective's metric first, if it has one.
  };

  std::size_t samples = 0;
  Outputs base;  // With no variant applied.
  std::vector<Outputs> variants;

  // Adds the sums of the same sweep over other samples.
  void merge(const SweepSums& other);
};

// Each output's figures, derived from its sums. A metric judges its output as a whole, so that
// output has no parts.
OutputFigures output_figures(const SweepSums::Outputs& outputs);

// Runs the variants on one sample at a time. To save work, each variant starts from a copy of the
// candidate's own run, at the first node that the variant changes.
class Sweep {
 public:
  // Each variant is made on top of `base`. A variant that cannot be made gets no figures.
  Sweep(const Models& models, const Matching& matching, const ChangeSet& base,
        const std::vector<ChangeSet>& variants, const Scoring& scoring, const Progress& progress);
  ~Sweep();
  Sweep(const Sweep&) = delete;
  Sweep& operator=(const Sweep&) = delete;

  // Runs one sample, and returns its sums. `advanced` is told the share of the sample that is done.
  SweepSums run(const Sides<Sample>& sample, const Examples& examples, std::size_t index,
                const std::function<void(double)>& advanced);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Throws Error with the bare reason if the changes cannot be made to this candidate.
void check_changes(const ChangeSet& changes, const Models& models, const Matching& matching);

// The candidate's operators that go into float with these pairs. See `FloatReach::followers`.
std::vector<NodeId> float_followers(const std::set<std::size_t>& float_pairs, const Models& models,
                                    const Matching& matching);

// These pairs of an ONNX candidate, and those that its quantizer must exclude with them.
std::set<std::size_t> excluded_pairs(const std::set<std::size_t>& float_pairs, const Models& models,
                                     const Matching& matching);

}  // namespace twinlens
