// Grows matched nodes into the subgraphs that quantizers and compilers treat as one layer.
#pragma once

#include <vector>
#include "core/match/counterparts.h"

namespace twinlens {

// A pair as fusion leaves it, with the match nodes that it consists of.
struct FusedPair {
  SubgraphPair pair;  // Its nodes, last operators, results and entries are not yet filled in.
  Sides<std::vector<NodeId>> match_nodes;  // In the order in which they run.
};

// Groups the matched nodes into pairs, by the first of `fusions` that fits both sides. A matched
// node that no fusion fits becomes a pair by itself.
std::vector<FusedPair> fuse(const Counterparts& counterparts, const std::vector<Fusion>& fusions);

}  // namespace twinlens
