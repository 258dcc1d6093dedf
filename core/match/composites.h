// Finds the runs of operators that do the work of one: the pieces of a decomposed or quantized
// function call, and attention that is written out.
#pragma once

#include <string>
#include <vector>
#include "core/match/match_graph.h"

namespace twinlens {

// For each side, the function calls that the other side spells with different operators, and
// written-out attention where the other side has more fused attention. A call of one operator is a
// composite too, so that its function is known. Call this before `MatchGraph::merge`.
// ONNX's own spellings are left to `group_spellings`.
Sides<std::vector<Composite>> find_composites(const Sides<MatchGraph>& graphs);

}  // namespace twinlens
