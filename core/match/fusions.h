// Grows matched joints into the subgraphs that quantizers and compilers treat as one.
#pragma once

#include <vector>
#include "core/match/counterparts.h"

namespace twinlens {

struct Grown {
  SubgraphPair pair;                  // Without nodes, results and entries.
  Sides<std::vector<NodeId>> joints;  // In order.
};

// Every matched joint ends up in one of them.
std::vector<Grown> fuse(const Counterparts& counterparts, const std::vector<Fusion>& fusions);

}  // namespace twinlens
