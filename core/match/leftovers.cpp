#include "core/match/leftovers.h"

#include <algorithm>
#include <ranges>

#include "core/match/grouping.h"

namespace twinlens {
namespace {

bool is_leftover(const MatchGraph& graph, NodeId id, bool makes_mask) {
  const MatchNode& node = graph.nodes[id];
  if (node.is_output || node.info.metatype == Metatype::Input) return false;
  if (node.is_fixed || makes_mask || graph.is_idle(id)) return true;
  // Kernels want their indices in 32 bits.
  const bool casts_indices = node.info.metatype == Metatype::Cast && !node.follows_weights &&
                             is(graph, only_reader(graph, id), "embedding");
  return casts_indices || (is(graph, id, "reshape") && node.readers.size() == 1);
}

}  // namespace

void withhold_fixed_nodes(Counterparts& counterparts) {
  for (const Side side : both_sides) {
    const MatchGraph& graph = counterparts.graph(side);
    for (const NodeId id : graph.order) {
      if (graph.nodes[id].is_fixed && !graph.nodes[id].is_output &&
          graph.fingerprint(id) == nullptr) {
        counterparts.keep_unmatched(side, id);
      }
    }
  }
}

void adopt_leftovers(const Sides<MatchGraph>& graphs, std::vector<FusedPair>& pairs) {
  for (const Side side : both_sides) {
    const MatchGraph& graph = graphs[side];
    std::vector<std::size_t> owner(graph.nodes.size(), none);
    for (std::size_t at = 0; at < pairs.size(); ++at) {
      for (const NodeId id : pairs[at].match_nodes[side]) owner[id] = at;
    }
    std::vector<bool> makes_mask(graph.nodes.size());
    for (const NodeId id : std::views::reverse(graph.order)) {
      makes_mask[id] =
          !graph.nodes[id].follows_weights &&
          std::ranges::all_of(graph.nodes[id].readers, [&](NodeId reader) {
            return makes_mask[reader] || graph.nodes[reader].info.metatype == Metatype::Attention;
          });
      if (owner[id] != none || !is_leftover(graph, id, makes_mask[id])) continue;
      for (const NodeId reader : graph.nodes[id].readers) {
        owner[id] = std::min(owner[id], owner[reader]);
      }
      if (owner[id] == none) continue;
      auto& [pair, match_nodes] = pairs[owner[id]];
      match_nodes[side].insert(match_nodes[side].begin(), id);
      pair.is_regrouped = true;
      for (const NodeId member : graph.nodes[id].members) {
        pair.operators.emplace_back(Sides<NodeId>{none, none})[side] = member;
      }
    }
  }
}

}  // namespace twinlens
