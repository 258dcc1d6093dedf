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
#include "core/results/run_sums.h"

namespace twinlens {

// Runs variants on one sample at a time. To save work, each variant starts from a copy of the
// candidate's own run, at the first node that the variant changes. Decoded weights, and the results
// of the first samples without any change, are kept for later variants.
class Sweep {
 public:
  Sweep(const Models& models, const Matching& matching, const Scoring& scoring,
        const Progress& progress);
  ~Sweep();
  Sweep(const Sweep&) = delete;
  Sweep& operator=(const Sweep&) = delete;

  // Each variant is made on top of `base`. A variant that cannot be made gets no figures.
  void set_variants(const ChangeSet& base, const std::vector<ChangeSet>& variants);

  // Runs one sample, and returns its sums. `advanced` is told the share of the sample that is done.
  SweepSums run(const Sides<Sample>& sample, const Examples& examples, std::size_t index,
                const std::function<void(double)>& advanced);

  // Makes `model`, which takes and returns what the candidate does, the one that `run_other` runs.
  // It must live until this is called again. Null frees its decoded weights.
  void set_other(const Model* model);
  // Several threads may call this at once, each with another sample.
  SweepSums::Outputs run_other(const Sides<Sample>& sample, const Examples& examples,
                               std::size_t index);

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
