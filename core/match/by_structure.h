// Spreads matches from the anchors to their neighbours.
#pragma once

#include "core/match/counterparts.h"

namespace twinlens {

// Matches what the anchors leave, in sweeps from the surest evidence to the weakest:
//
// 1. Forwards: readers of matched operators, where one counterpart is clearly the best.
// 2. Backwards: producers of matched operators' inputs, and of the model's outputs.
// 3. By module path, which an inserted layer can shift, and so comes late.
// 4. Forwards again, settling ties by order, then backwards again.
// 5. Both ways once more, looking through any unmatched operator with one input.
//
// Every sweep looks through unmatched operators that only pass a value on, such as dropout, and
// through batch norms where the other side has fewer, and so may have folded them.
void match_by_structure(Counterparts& counterparts);

}  // namespace twinlens
