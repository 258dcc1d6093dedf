// Checks whether the two sides of each pair take their inputs from the same pairs.
#pragma once

#include <vector>
#include "core/match/fusions.h"
#include "core/match/ownership.h"

namespace twinlens {

// Fills in each pair's `entries` and `is_rewired`, and the matching's `rewired_outputs` and
// `rewired_state`. `match_nodes` holds the match nodes of each pair, in the order of
// `matching.pairs`.
void trace_wiring(Matching& matching, const std::vector<Sides<std::vector<NodeId>>>& match_nodes,
                  const Sides<MatchGraph>& graphs, const Sides<Ownership>& ownership);

}  // namespace twinlens
