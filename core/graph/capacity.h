// The limit on a graph's size, which keeps a huge or malformed file from exhausting memory.
#pragma once

#include "core/graph/graph.h"

namespace twinlens {

// Reserves memory for `nodes` more nodes. Throws Error if the graph would exceed the node limit.
void reserve_nodes(Graph& graph, std::size_t nodes);

// Throws Error if a graph may not have this many nodes.
void check_node_count(std::size_t nodes);

}  // namespace twinlens
