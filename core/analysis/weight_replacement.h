// Makes the weights and biases that a changed candidate runs with.
#pragma once

#include <optional>

#include "core/analysis/reference_subgraph.h"
#include "core/results/change.h"

namespace twinlens {

// Each channel's divisor, or 1. Throws Error if a smoothed channel is not among so many.
at::Tensor channel_divisors(const SmoothedChannels& smoothing, std::int64_t count);

// The reference's weight as the candidate's layer takes it: in float or, with bits, rounded
// symmetrically with a scale for each output channel. It is rounded as it would be with its input's
// smoothing taken up, and then scaled back. Throws Error if it does not fit the layer.
at::Tensor weight_for_candidate(const SubgraphPair& pair, NodeId layer, const Models& models,
                                const Sides<Interpreter*>& interpreters,
                                const ChangeSet::Rounding& rounding);

// The reference's bias as the candidate's layer takes it. Throws Error if it does not fit the
// layer.
at::Tensor bias_for_candidate(const SubgraphPair& pair, const Models& models,
                              const Sides<Interpreter*>& interpreters);

// A rounded weight as the reference's layer takes it: the candidate's own or, with `bits`, the
// reference's rounded as above. Empty if the layer has no weight that can be replaced.
ReferenceSubgraph::Replaced weight_for_reference(const SubgraphPair& pair, const Models& models,
                                                 const Sides<Interpreter*>& interpreters,
                                                 std::optional<int> bits);

}  // namespace twinlens
