// Makes each kind's proposals from a survey. Their functions are in activation_proposals.cpp,
// weight_proposals.cpp and smoothing.cpp.
#pragma once

#include "core/fitting/proposal.h"
#include "core/fitting/survey.h"

namespace twinlens {

// What every proposal starts from.
struct ProposalBasis {
  RepairSites& sites;
  const ModelEdits& plan;
  const Survey& survey;
  const Progress& progress;
};

using Proposals = std::vector<Proposal>;

inline Proposal proposal_of(double gain, std::int64_t bytes, std::vector<std::size_t> quantizers,
                            ModelEdits edits) {
  return {gain, bytes, std::move(quantizers), std::make_shared<const ModelEdits>(std::move(edits))};
}

void propose_activation_ranges(const ProposalBasis& basis, Proposals& proposals);
void propose_splits(const ProposalBasis& basis, Proposals& proposals);
void propose_wide_activations(const ProposalBasis& basis, Proposals& proposals);
// Lets the operators that run in float anyway read unrounded tensors.
void propose_sparing(const ProposalBasis& basis, Proposals& proposals);
void propose_float_activations(const ProposalBasis& basis, Proposals& proposals);

void propose_smoothing(const ProposalBasis& basis, Proposals& proposals);

// Without `searches`, only weights whose scales are plainly wrong get new ones.
void propose_weight_ranges(const ProposalBasis& basis, bool searches, Proposals& proposals);
void propose_per_channel(const ProposalBasis& basis, Proposals& proposals);
void propose_rounding(const ProposalBasis& basis, NodeId layer, const InputMoments& moments,
                      Proposals& proposals);
void propose_biases(const ProposalBasis& basis, Proposals& proposals);
void propose_wide_weights(const ProposalBasis& basis, Proposals& proposals);
void propose_float_layers(const ProposalBasis& basis, Proposals& proposals);

// How much an error in each element of the layer's weight matters, if its input is scaled by
// `factors`, which may be undefined. Undefined where the survey does not say.
at::Tensor weight_importance(const ProposalBasis& basis, NodeId layer, const at::Tensor& weight,
                             const at::Tensor& factors);

}  // namespace twinlens
