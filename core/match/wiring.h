// Holds what each pair takes in against what its counterpart does.
#pragma once

#include <vector>
#include "core/match/fusions.h"
#include "core/match/ownership.h"

namespace twinlens {

// Fills in each pair's `entries` and `is_rewired`, and the matching's `rewired_outputs`. `joints`
// has those of each pair.
void trace_wiring(Matching& matching, const std::vector<Sides<std::vector<NodeId>>>& joints,
                  const Sides<Skeleton>& skeletons, const Sides<Ownership>& sides);

}  // namespace twinlens
