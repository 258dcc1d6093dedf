// Brings two graphs to one granularity where either comes from ONNX. Whatever one file does in a
// single node is grouped on both sides, so that the matcher pairs equal quantities.
#pragma once

#include "core/match/match_graph.h"

namespace twinlens {

// Merges composites into both graphs. Returns true if the files spell their work differently
// throughout, as an export and its source do, and false if they could be edits of one file.
bool group_spellings(Sides<MatchGraph>& graphs);

}  // namespace twinlens
