// Follows in-place operators, whose effect reaches every name for the same memory.
#pragma once

#include "core/graph/graph.h"

namespace twinlens {

// Sets `Value::is_written`, `Value::is_constant` and `Node::earlier_writers`, and returns, for each
// output, the nodes whose writes reach it. Needs the arguments' `is_written` and `is_aliased`.
std::vector<std::vector<NodeId>> trace_mutation(Graph& graph);

}  // namespace twinlens
