#include "core/match/counterparts.h"

#include <algorithm>

namespace twinlens {
namespace {

bool has_bias(const MatchGraph& graph, NodeId id) {
  return std::ranges::any_of(graph.nodes[id].members, [&](NodeId member) {
    const Node& node = graph.original(member);
    return node.operand("bias") != none || node.operand("unpacked_bias") != none ||
           node.info.canonical == "aten::addmm" || node.info.canonical == "aten::add";
  });
}

}  // namespace

Counterparts::Counterparts(const MatchGraph& reference, const MatchGraph& candidate)
    : graphs_{&reference, &candidate},
      states_{std::vector<State>(reference.nodes.size()),
              std::vector<State>(candidate.nodes.size())} {}

void Counterparts::join(NodeId reference, NodeId candidate, MatchEvidence evidence) {
  states_[Reference][reference] = {.other = candidate, .evidence = evidence, .is_taken = true};
  states_[Candidate][candidate] = {.other = reference, .is_taken = true};
  const Sides<NodeId> heads{reference, candidate};
  for (const Side side : both_sides) {
    if (graph(side).nodes[heads[side]].info.canonical == "aten::linear") {
      absorb_bias(side, heads[side]);
    }
    // A dynamically quantized module ends with a cast that changes nothing.
    if (graph(side).original(heads[side]).op.ends_with("_dynamic")) {
      absorb(side, heads[side], free_reader(side, heads[side], "aten::to"));
    }
    states_[Reference][reference].lacks_fused_step |= !absorb_fused(side, heads[side]);
  }
  for (const Side side : both_sides) {
    if (graph(side).nodes[heads[side]].info.canonical == "aten::linear") {
      absorb_reshaping(side, heads[side]);
    }
  }
}

NodeId Counterparts::last_of(Side side, NodeId head) const {
  return absorbed(side, head).empty() ? head : absorbed(side, head).back();
}

NodeId Counterparts::free_reader(Side side, NodeId node, std::string_view canonical) const {
  const NodeId next = node == none ? none : graph(side).sole_reader(node);
  if (next == none || !is_free(side, next)) return none;
  const MatchNode& reader = graph(side).nodes[next];
  const auto varies = [&](const Port& input) {
    return input.operand == none || !graph(side).model.graph().values[input.operand].is_constant;
  };
  return reader.info.canonical == canonical && std::ranges::count_if(reader.inputs, varies) == 1
             ? next
             : none;
}

void Counterparts::absorb(Side side, NodeId head, NodeId next) {
  if (next == none) return;
  states_[side][head].absorbed.push_back(next);
  states_[side][next] = {.is_taken = true, .is_absorbed = true};
}

bool Counterparts::absorb_fused(Side side, NodeId head) {
  const std::vector<std::string>& wanted = graph(opposite(side)).nodes[of(side, head)].info.fused;
  const std::vector<std::string>& own = graph(side).nodes[head].info.fused;
  if (wanted.empty() || !own.empty()) return wanted.empty() || own == wanted;
  const NodeId norm = graph(side).model.foldable_norms.contains(head)
                          ? free_reader(side, last_of(side, head), "aten::batch_norm")
                          : none;
  const NodeId step = free_reader(side, norm != none ? norm : last_of(side, head), wanted[0]);
  if (step == none) return false;
  absorb(side, head, norm);
  absorb(side, head, step);
  return true;
}

void Counterparts::absorb_bias(Side side, NodeId head) {
  if (has_bias(graph(side), head) || !has_bias(graph(opposite(side)), of(side, head))) return;
  const NodeId view = free_reader(side, head, "aten::reshape");
  const NodeId sum = free_reader(side, view != none ? view : head, "aten::add");
  if (sum == none || graph(side).original(sum).operands().size() != 2) return;
  absorb(side, head, view);
  absorb(side, head, sum);
}

void Counterparts::absorb_reshaping(Side side, NodeId head) {
  const Shape* ours = graph(side).shape(last_of(side, head));
  const Shape* theirs = graph(opposite(side)).shape(last_of(opposite(side), of(side, head)));
  const NodeId view = free_reader(side, last_of(side, head), "aten::reshape");
  if (ours == nullptr || theirs == nullptr || view == none || ours->size() >= theirs->size()) {
    return;
  }
  if (const Shape* viewed = graph(side).shape(view);
      viewed != nullptr && may_equal(*viewed, *theirs)) {
    absorb(side, head, view);
  }
}

}  // namespace twinlens
