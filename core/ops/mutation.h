// Follows in-place operators, whose effects reach every alias of the tensor that they change.
#pragma once

#include "core/graph/graph.h"

namespace twinlens {

// Sets `Value::is_written`, `Value::is_constant` and `Node::earlier_writers`, and adds the updates
// that are made in place to `Graph::state_updates`. Returns, for each of the graph's outputs, the
// in-place operators that change the output after it is produced. The arguments' `is_written` and
// `is_aliased` must be set already.
std::vector<std::vector<NodeId>> trace_mutation(Graph& graph);

}  // namespace twinlens
