// Sets aside the nodes that only serve others: dead code, assertions, shape arithmetic and the
// decoding of weights.
#pragma once

#include "core/graph/graph.h"

namespace twinlens {

// Sets each node's role, and everything that `trace_mutation` sets. A quantizer's nodes stay
// operators until `find_quantizers` runs.
void assign_roles(Graph& graph);

}  // namespace twinlens
