// Finds the runs of operators that do the work of one: the pieces of a decomposed or quantized
// function call, and attention that is written out.
#pragma once

#include <string>
#include <vector>
#include "core/match/skeleton.h"

namespace twinlens {

// For each side, those that the other side does not spell the same way. Both skeletons are still
// uncontracted.
Sides<std::vector<Skeleton::Composite>> find_composites(const Sides<Skeleton>& skeletons);

}  // namespace twinlens
