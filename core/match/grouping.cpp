#include "core/match/grouping.h"

#include <algorithm>

namespace twinlens {

void apply_rule(MatchGraph& graph, const GroupingRule& rule) {
  std::vector<bool> is_taken(graph.nodes.size());
  std::vector<Composite> composites;
  for (const NodeId id : graph.order) {
    std::optional<Composite> found = is_taken[id] ? std::nullopt : rule(graph, id);
    if (!found || found->members.size() < 2 ||
        std::ranges::any_of(found->members, [&](NodeId member) { return is_taken[member]; })) {
      continue;
    }
    std::ranges::sort(found->members, {},
                      [&](NodeId member) { return graph.nodes[member].members.back(); });
    for (const NodeId member : found->members) is_taken[member] = true;
    composites.push_back(std::move(*found));
  }
  if (!composites.empty()) graph.merge(composites);
}

bool is(const MatchGraph& graph, NodeId id, std::string_view name) {
  constexpr std::string_view prefix = "aten::";
  if (id == none) return false;
  const std::string_view canonical = graph.nodes[id].info.canonical;
  return canonical.starts_with(prefix) && canonical.substr(prefix.size()) == name;
}

std::vector<NodeId> varying_inputs(const MatchGraph& graph, NodeId id) {
  std::vector<NodeId> producers;
  for (const Port& input : graph.nodes[id].inputs) {
    if (!graph.nodes[input.node].is_fixed && std::ranges::count(producers, input.node) == 0) {
      producers.push_back(input.node);
    }
  }
  return producers;
}

NodeId only_reader(const MatchGraph& graph, NodeId id) {
  if (id == none) return none;
  const MatchNode& node = graph.nodes[id];
  return node.readers.size() == 1 && !node.is_output ? node.readers[0] : none;
}

bool is_read_only_by(const MatchGraph& graph, NodeId id, const std::vector<NodeId>& readers) {
  const MatchNode& node = graph.nodes[id];
  return !node.is_output && node.info.metatype != Metatype::Input && !node.readers.empty() &&
         std::ranges::all_of(
             node.readers, [&](NodeId reader) { return std::ranges::count(readers, reader) > 0; });
}

std::int64_t constant_elements(const MatchGraph& graph, NodeId id) {
  for (const ValueId operand : real_operands(graph.original(id))) {
    const Value& value = graph.model.graph().values[operand];
    if (value.is_constant && value.type) return element_count(value);
  }
  return 0;
}

}  // namespace twinlens
