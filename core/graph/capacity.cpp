#include "core/graph/capacity.h"

#include "core/base/error.h"

namespace twinlens {
namespace {

constexpr std::size_t max_nodes = 2'000'000;

}  // namespace

void check_node_count(std::size_t nodes) {
  if (nodes > max_nodes) {
    fail("has more than {} nodes, which is the limit. Export a part of the model.", max_nodes);
  }
}

void reserve_nodes(Graph& graph, std::size_t nodes) {
  const std::size_t total = graph.nodes.size() + nodes;
  check_node_count(total);
  if (total > graph.nodes.capacity()) graph.nodes.reserve(total + (total / 2));
}

}  // namespace twinlens
