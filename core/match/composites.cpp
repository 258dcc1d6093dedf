#include "core/match/composites.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include "core/base/parallel.h"

namespace twinlens {
namespace {

constexpr std::string_view fused_attention = "aten::scaled_dot_product_attention";
constexpr std::size_t longest_softmax_chain = 6;

// Whether the last member is the only one that is returned, or read by a node outside `members`.
bool has_one_exit(const MatchGraph& graph, const std::vector<NodeId>& members) {
  return std::all_of(members.begin(), members.end() - 1, [&](NodeId id) {
    const MatchNode& node = graph.nodes[id];
    return !node.is_output && std::ranges::all_of(node.readers, [&](NodeId reader) {
      return std::ranges::binary_search(members, reader);
    });
  });
}

// The operators that one call of a PyTorch function was exported as.
struct Call {
  std::vector<NodeId> members;
  std::string spelling;  // A hash key: the function and the members' operators, in order.
};

std::vector<Call> calls_of(const MatchGraph& graph) {
  std::vector<Call> calls;
  std::unordered_map<std::string, std::size_t> index;
  index.reserve(graph.order.size());
  calls.reserve(graph.order.size());
  for (const NodeId id : graph.order) {
    const Node& node = graph.original(id);
    if (node.call.empty() || node.onnx) continue;
    const auto [entry, is_new] =
        index.try_emplace(node.call + ' ' + node.module + ' ' + node.scope, calls.size());
    if (is_new) calls.push_back({{}, node.function});
    calls[entry->second].members.push_back(id);
    calls[entry->second].spelling += ' ' + node.info.canonical;
  }
  return calls;
}

// The member that says most about a composite's work has the lowest rank.
std::ptrdiff_t head_rank(Metatype metatype) {
  using enum Metatype;
  constexpr std::array ranking{Convolution, Linear,        Matmul,     Embedding, Recurrent,
                               Attention,   Normalisation, Activation, Pooling,   Resampling,
                               Arithmetic,  Reduction,     Comparison, Reshaping, Concatenation,
                               Indexing,    Creation,      Cast,       Identity,  Quantize,
                               Control,     Shape,         Assertion};
  return std::ranges::find(ranking, metatype) - ranking.begin();
}

// A call is a composite only if it has at most one weight, and only its last member is read
// from outside the call.
std::optional<Composite> composite_of(const MatchGraph& graph, const std::vector<NodeId>& members) {
  if (members.size() == 1) return Composite{members, members[0]};
  const auto has_weight = [&](NodeId id) { return graph.model.encodings.contains(id); };
  if (std::ranges::count_if(members, has_weight) > 1 || !has_one_exit(graph, members)) {
    return std::nullopt;
  }
  Composite composite{members, none,
                      describe_operator("aten::" + graph.original(members[0]).function)};
  composite.head = *std::ranges::min_element(members, {}, [&](NodeId id) {
    const Metatype type = graph.nodes[id].info.metatype;
    return std::tuple(!has_weight(id), type != composite.info.metatype, head_rank(type));
  });
  if (composite.info.metatype == Metatype::Unknown) {
    composite.info = graph.nodes[composite.head].info;
  }
  return composite;
}

// The written-out attention around a softmax: the product of queries and keys, the softmax, and the
// product with the values, with the scaling, masking and casts between them.
std::optional<Composite> attention_at(const MatchGraph& graph, NodeId softmax) {
  const auto& nodes = graph.nodes;
  const auto is_product = [&](NodeId id) {
    return nodes[id].info.canonical == "aten::matmul" && nodes[id].inputs.size() == 2;
  };
  const auto has_one_reader = [&](NodeId id) {
    return nodes[id].readers.size() == 1 && !nodes[id].is_output && !nodes[id].inputs.empty();
  };
  std::vector<NodeId> members{softmax};
  while (!is_product(members.back())) {
    const OperatorInfo& info = nodes[members.back()].info;
    const bool passes = members.size() == 1 || info.only_moves_data() ||
                        info.metatype == Metatype::Arithmetic ||
                        info.canonical == "aten::masked_fill";
    if (!passes || !has_one_reader(members.back()) || members.size() > longest_softmax_chain) {
      return std::nullopt;
    }
    members.push_back(nodes[members.back()].inputs[0].node);
  }
  const NodeId scores = members.back();
  for (const Port& input : nodes[scores].inputs) {
    // The keys' last transposition, and a scaling of the queries or the keys, are members too.
    const auto& node = nodes[input.node];
    const bool is_scale = node.info.metatype == Metatype::Arithmetic && node.inputs.size() == 1;
    const bool turns_keys =
        &input != nodes[scores].inputs.data() &&
        (node.info.canonical == "aten::transpose" || node.info.canonical == "aten::mT");
    if (has_one_reader(input.node) && (is_scale || turns_keys)) members.push_back(input.node);
  }
  for (NodeId at = softmax; !is_product(at); members.push_back(at)) {
    if (!has_one_reader(at) || (at != softmax && !nodes[at].info.only_moves_data())) {
      return std::nullopt;
    }
    at = nodes[at].readers[0];
  }
  std::ranges::sort(members);
  if (!has_one_exit(graph, members)) return std::nullopt;
  return Composite{members, softmax, describe_operator(fused_attention)};
}

std::ptrdiff_t count_fused_attention(const MatchGraph& graph) {
  return std::ranges::count_if(
      graph.order, [&](NodeId id) { return graph.nodes[id].info.canonical == fused_attention; });
}

// Adds written-out attention to `composites`, in place of the composites that it overlaps.
void add_attention(const MatchGraph& graph, std::vector<Composite>& composites) {
  std::vector<bool> in_attention(graph.nodes.size());
  for (const Composite& composite : composites) {
    for (const NodeId id : composite.members) {
      in_attention[id] = composite.info.canonical == fused_attention;
    }
  }
  std::vector<Composite> found;
  for (const NodeId id : graph.order) {
    auto composite =
        graph.nodes[id].info.canonical == "aten::softmax" ? attention_at(graph, id) : std::nullopt;
    if (!composite || std::ranges::any_of(composite->members,
                                          [&](NodeId member) { return in_attention[member]; })) {
      continue;
    }
    for (const NodeId member : composite->members) in_attention[member] = true;
    found.push_back(std::move(*composite));
  }
  std::erase_if(composites, [&](const Composite& composite) {
    return composite.info.canonical != fused_attention &&
           std::ranges::any_of(composite.members, [&](NodeId id) { return in_attention[id]; });
  });
  composites.insert(composites.end(), found.begin(), found.end());
}

}  // namespace

Sides<std::vector<Composite>> find_composites(const Sides<MatchGraph>& graphs) {
  const auto calls = on_both_sides([&](Side side) { return calls_of(graphs[side]); });
  std::unordered_map<std::string_view, Sides<std::size_t>> spellings;
  for (const Side side : both_sides) {
    for (const Call& call : calls[side]) ++spellings[call.spelling][side];
  }
  return on_both_sides([&](Side side) {
    std::vector<Composite> composites;
    const MatchGraph& graph = graphs[side];
    for (const Call& call : calls[side]) {
      const auto is_known = [&] {
        return describe_operator("aten::" + graph.original(call.members[0]).function).metatype !=
               Metatype::Unknown;
      };
      if (call.members.size() > 1 && (spellings.at(call.spelling)[opposite(side)] > 0 ||
                                      (calls[opposite(side)].empty() && !is_known()))) {
        continue;
      }
      if (auto composite = composite_of(graph, call.members)) {
        composites.push_back(std::move(*composite));
      }
    }
    const bool has_onnx = graph.model.model.is_onnx || graphs[opposite(side)].model.model.is_onnx;
    if (!has_onnx && count_fused_attention(graph) < count_fused_attention(graphs[opposite(side)])) {
      add_attention(graph, composites);
    }
    return composites;
  });
}

}  // namespace twinlens
