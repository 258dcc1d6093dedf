// Grows matched operators into the subgraphs that quantizers and compilers treat as one.
#pragma once

#include <vector>

#include "core/match/counterparts.h"

namespace twinlens {

// Every matched operator ends up in one pair. Fills in evidence, operators and `unfolded_side`.
std::vector<SubgraphPair> fuse(const Counterparts& counterparts, const Sides<Readers>& readers);

}  // namespace twinlens
