// Sets aside the nodes that only serve others: dead code, assertions, shape arithmetic and the
// decoding of weights.
#pragma once

#include "core/graph/graph.h"

namespace twinlens {

// Sets `Node::role`, quantizers aside, and all that `trace_mutation` sets.
void assign_roles(Graph& graph);

}  // namespace twinlens
