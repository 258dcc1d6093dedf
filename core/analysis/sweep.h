// Runs a candidate again under interventions, for its first output or for one pair's tensors.
#pragma once

#include <memory>
#include <vector>
#include "core/base/progress.h"
#include "core/match/match.h"
#include "core/report/intervention.h"
#include "core/report/measurement.h"
#include "core/report/tensor_pair.h"

namespace twinlens {

// Each variant starts from a copy of the candidate's run, at the first node that it changes.
class Sweep {
 public:
  // Each variant is made on top of `base`.
  Sweep(const Models& models, const Matching& matching, const Intervention& base,
        const std::vector<Intervention>& variants, const Progress& progress);
  ~Sweep();
  Sweep(const Sweep&) = delete;
  Sweep& operator=(const Sweep&) = delete;

  // `advanced` is told the share of the sample that is done.
  void run(const Sides<Sample>& sample, std::size_t index,
           const std::function<void(double)>& advanced);
  // On the samples so far. Absent for a variant that cannot be run, or that gives NaN.
  std::optional<Sqnr> base() const;
  std::optional<Sqnr> variant(std::size_t index) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Why the intervention cannot be made; empty if it can.
std::string obstacle_to(const Intervention& intervention, const Models& models,
                        const Matching& matching);

// Throws Error where they cannot be shown.
TensorPair tensors_of(const Sides<ValueId>& values, const Models& models, const Matching& matching,
                      const Intervention& intervention, const Sides<Sample>& sample,
                      std::size_t index, const Progress& progress);

}  // namespace twinlens
