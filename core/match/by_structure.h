// Matches nodes by their neighbours, starting from the inputs and layers that are matched already.
#pragma once

#include "core/match/counterparts.h"

namespace twinlens {

// Matches the nodes that are still free, in passes from the surest evidence to the weakest:
//
// 1. Forwards: readers of matched operators, where one counterpart is clearly the best.
// 2. Backwards: producers of matched operators' inputs, and of the model's outputs.
// 3. By module path. An inserted layer can shift the paths, so this pass comes late.
// 4. Forwards again, settling ties by order, then backwards again.
// 5. Both ways once more, looking through any unmatched operator with one input.
//
// Every pass looks through unmatched operators that only pass a value on, such as dropout. It also
// looks through batch norms if the other model has fewer, and so may have folded them.
void match_by_structure(Counterparts& counterparts);

}  // namespace twinlens
