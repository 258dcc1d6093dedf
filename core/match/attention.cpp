// Recognises attention with all that only serves it. Exporters and optimisers split the heads,
// transpose the keys and apply the scale in different places, so the tensors inside differ from
// file to file. The projections' results and the merged heads are the same in all.
#include <algorithm>

#include "core/match/grouping.h"

namespace twinlens {
namespace {

constexpr int longest_chain = 7;
constexpr std::size_t most_attention_members = 96;

bool is_product(const MatchGraph& graph, NodeId id) {
  return is(graph, id, "matmul") && varying_inputs(graph, id).size() == 2;
}

bool may_touch_scores(const MatchGraph& graph, NodeId id) {
  const OperatorInfo& info = graph.nodes[id].info;
  return info.only_moves_data() || info.metatype == Metatype::Arithmetic ||
         is(graph, id, "where") || is(graph, id, "isnan") || is(graph, id, "tanh");
}

// The nearest product of two activations before or after `id`. Adds the nodes up to it.
NodeId add_up_to_product(const MatchGraph& graph, NodeId id, bool is_upstream,
                         std::vector<NodeId>& members, int steps = longest_chain) {
  for (const NodeId next : is_upstream ? varying_inputs(graph, id) : graph.nodes[id].readers) {
    NodeId found = is_product(graph, next) ? next : none;
    if (found == none && steps > 0 && may_touch_scores(graph, next)) {
      found = add_up_to_product(graph, next, is_upstream, members, steps - 1);
    }
    if (found == none) continue;
    members.push_back(next);
    return found;
  }
  return none;
}

bool is_projection(const MatchGraph& graph, NodeId id) { return is(graph, id, "linear"); }

bool belongs(const MatchGraph& graph, NodeId id, AttentionExtent extent) {
  const MatchNode& node = graph.nodes[id];
  const Metatype type = node.info.metatype;
  // A node that follows no weight builds a mask, which several blocks may share.
  if (!node.follows_weights) return false;
  if (is_projection(graph, id)) return extent == AttentionExtent::Projections;
  if (type == Metatype::Convolution || type == Metatype::Embedding) return false;
  const bool scales = (is(graph, id, "mul") || is(graph, id, "div")) && node.inputs.size() == 1 &&
                      constant_elements(graph, id) <= 1;
  return node.info.only_moves_data() || scales || extent != AttentionExtent::Heads;
}

// Adds whatever only the members read, as far back as `extent` says.
void add_inputs(const MatchGraph& graph, AttentionExtent extent, std::vector<NodeId>& members) {
  for (bool has_grown = true; has_grown && members.size() < most_attention_members;) {
    has_grown = false;
    for (std::size_t at = 0; at < members.size(); ++at) {
      if (is_projection(graph, members[at]) || graph.model.encodings.contains(members[at])) {
        continue;
      }
      for (const NodeId input : varying_inputs(graph, members[at])) {
        if (std::ranges::count(members, input) == 0 && belongs(graph, input, extent) &&
            is_read_only_by(graph, input, members)) {
          members.push_back(input);
          has_grown = true;
        }
      }
    }
  }
}

// Adds the transposing and reshaping that merges the heads again.
void add_merging(const MatchGraph& graph, NodeId last, std::vector<NodeId>& members) {
  const Shape* shape = graph.shape(last);
  if (shape != nullptr && shape->size() < 4) return;
  for (int steps = 0; steps < longest_chain && !is(graph, last, "reshape"); ++steps) {
    last = only_reader(graph, last);
    if (last == none || !graph.nodes[last].info.only_moves_data()) return;
    members.push_back(last);
  }
}

// The projection among the members that this operand comes from, or `none`.
NodeId projection_behind(const MatchGraph& graph, NodeId id, const std::vector<NodeId>& members) {
  while (std::ranges::count(members, id) > 0 && !is_projection(graph, id)) {
    const std::vector<NodeId> inputs = varying_inputs(graph, id);
    id = inputs.empty() ? none : inputs[0];
  }
  return std::ranges::count(members, id) > 0 ? id : none;
}

}  // namespace

std::optional<Composite> attention_around(const MatchGraph& graph, NodeId id,
                                          AttentionExtent extent) {
  Composite composite{{id}, id, describe_operator("aten::scaled_dot_product_attention")};
  std::vector<NodeId>& members = composite.members;
  std::vector<NodeId> operands = varying_inputs(graph, id);  // The queries, keys and values.
  NodeId last = id;
  if (is(graph, id, "softmax")) {
    const NodeId scores = add_up_to_product(graph, id, true, members);
    last = add_up_to_product(graph, id, false, members);
    if (scores == none || last == none) return std::nullopt;
    operands = varying_inputs(graph, scores);
    operands.push_back(varying_inputs(graph, last)[1]);
  } else if (graph.nodes[id].info.canonical != composite.info.canonical) {
    return std::nullopt;
  }
  const auto is_inside = [&](NodeId member) {
    return member == last || is_read_only_by(graph, member, members);
  };
  if (!std::ranges::all_of(members, is_inside)) return std::nullopt;
  add_inputs(graph, extent, members);
  add_merging(graph, last, members);
  for (const NodeId operand : operands) {
    const NodeId layer = projection_behind(graph, operand, members);
    if (layer != none && std::ranges::count(composite.layers, layer) == 0) {
      composite.layers.push_back(layer);
    }
  }
  if (!composite.layers.empty()) composite.head = composite.layers[0];
  return composite;
}

}  // namespace twinlens
