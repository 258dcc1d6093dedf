// Fits repairs to some samples, and writes the files that they make. This is all that the engine
// sees of it, so that LibTorch's headers stay here.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "core/analysis/screen_goal.h"
#include "core/base/progress.h"
#include "core/fitting/proposal.h"
#include "core/match/match.h"
#include "core/results/repair.h"

namespace twinlens {

// The models and the matching must outlive this.
class Fitter {
 public:
  // Shows each fitting sample, as the reference takes it and with its index, to its last argument.
  using ForEachSample = std::function<void(const std::string& stage,
                                           const std::function<void(const Sample&, std::size_t)>&)>;

  // Throws Error if the candidate's file cannot be written.
  Fitter(const Models& models, const Matching& matching);
  ~Fitter();
  Fitter(const Fitter&) = delete;
  Fitter& operator=(const Fitter&) = delete;

  // The plan that changes nothing.
  static Plan unchanged();
  // The plan with these proposals taken.
  static Plan with(const Plan& plan, std::span<const Proposal> proposals);

  // Why the file has no place for this kind; empty if it has.
  std::string obstacle_to(RepairKind kind) const;
  // Whether any quantizer of an activation can be changed.
  bool has_activations() const;

  // What `propose` goes by. With `will_round`, the weights' ranges are left to the rounding.
  struct Basis {
    ScreenGoal goal;
    ForEachSample samples;
    Progress progress;
    bool will_round = false;
  };

  // What this kind could add to the plan.
  std::vector<Proposal> propose(RepairKind kind, const Plan& plan, const Basis& basis);

  // The part of the kind Float that costs nothing: no weight, and no integer kernel.
  std::vector<Proposal> propose_free_float(const Plan& plan, const Basis& basis);

  // The noise of all quantizers on the fitting samples, as estimated for the latest proposals.
  double estimated_noise() const;

  // Frees the tensors that were kept to make proposals sooner.
  void forget_samples();

  // The content of the candidate's file, with the plan carried out.
  std::string file_for(const Plan& plan);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace twinlens
