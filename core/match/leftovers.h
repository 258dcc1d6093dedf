// Places the operators that only one spelling of a model needs.
#pragma once

#include "core/match/fusions.h"

namespace twinlens {

// Keeps the operators that depend only on constants and sizes out of matching. Exporters and
// optimisers fold them, or build the same mask in other ways.
void withhold_fixed_nodes(Counterparts& counterparts);

// Adds some unmatched operators to the first pair that reads them: those that are withheld, those
// that only build an attention mask, idle ones, and reshapes with one reader.
void adopt_leftovers(const Sides<MatchGraph>& graphs, std::vector<FusedPair>& pairs);

}  // namespace twinlens
