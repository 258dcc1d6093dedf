#include "core/match/counterparts.h"

#include <algorithm>

namespace twinlens {
namespace {

bool has_bias(const Skeleton& graph, NodeId id) {
  return std::ranges::any_of(graph.joints[id].members, [&](NodeId member) {
    const Node& node = graph.node(member);
    return node.operand("bias") != none || node.operand("unpacked_bias") != none ||
           node.info.canonical == "aten::addmm" || node.info.canonical == "aten::add";
  });
}

}  // namespace

Counterparts::Counterparts(const Skeleton& reference, const Skeleton& candidate)
    : graphs_{&reference, &candidate},
      entries_{std::vector<Entry>(reference.joints.size()),
               std::vector<Entry>(candidate.joints.size())} {}

void Counterparts::join(NodeId reference, NodeId candidate, MatchEvidence evidence) {
  entries_[Reference][reference] = {.other = candidate, .evidence = evidence, .is_taken = true};
  entries_[Candidate][candidate] = {.other = reference, .is_taken = true};
  const Sides<NodeId> heads{reference, candidate};
  for (const Side side : both_sides) {
    if (graph(side).joints[heads[side]].info.canonical == "aten::linear") {
      absorb_bias(side, heads[side]);
    }
    // A dynamically quantized module casts its kernel's result to the type that it has already.
    if (graph(side).node(heads[side]).op.ends_with("_dynamic")) {
      extend(side, heads[side], next_free(side, heads[side], "aten::to"));
    }
    entries_[Reference][reference].lacks_fused_step |= !absorb_fused(side, heads[side]);
  }
  for (const Side side : both_sides) {
    if (graph(side).joints[heads[side]].info.canonical == "aten::linear") {
      absorb_reshaping(side, heads[side]);
    }
  }
}

NodeId Counterparts::end_of(Side side, NodeId head) const {
  return trail(side, head).empty() ? head : trail(side, head).back();
}

NodeId Counterparts::next_free(Side side, NodeId node, std::string_view canonical) const {
  const NodeId next = node == none ? none : graph(side).sole_reader(node);
  if (next == none || !is_free(side, next)) return none;
  const Skeleton::Joint& joint = graph(side).joints[next];
  const auto varies = [&](const Skeleton::Port& input) {
    return input.operand == none || !graph(side).model.graph().values[input.operand].is_constant;
  };
  return joint.info.canonical == canonical && std::ranges::count_if(joint.inputs, varies) == 1
             ? next
             : none;
}

void Counterparts::extend(Side side, NodeId head, NodeId next) {
  if (next == none) return;
  entries_[side][head].trail.push_back(next);
  entries_[side][next] = {.is_taken = true, .is_in_trail = true};
}

bool Counterparts::absorb_fused(Side side, NodeId head) {
  const std::vector<std::string>& wanted = graph(opposite(side)).joints[of(side, head)].info.fused;
  const std::vector<std::string>& own = graph(side).joints[head].info.fused;
  if (wanted.empty() || !own.empty()) return wanted.empty() || own == wanted;
  const NodeId norm = graph(side).model.foldable_norms.contains(head)
                          ? next_free(side, end_of(side, head), "aten::batch_norm")
                          : none;
  const NodeId step = next_free(side, norm != none ? norm : end_of(side, head), wanted[0]);
  if (step == none) return false;
  extend(side, head, norm);
  extend(side, head, step);
  return true;
}

void Counterparts::absorb_bias(Side side, NodeId head) {
  if (has_bias(graph(side), head) || !has_bias(graph(opposite(side)), of(side, head))) return;
  const NodeId view = next_free(side, head, "aten::reshape");
  const NodeId sum = next_free(side, view != none ? view : head, "aten::add");
  if (sum == none || graph(side).node(sum).operands().size() != 2) return;
  extend(side, head, view);
  extend(side, head, sum);
}

void Counterparts::absorb_reshaping(Side side, NodeId head) {
  const Shape* ours = graph(side).shape(end_of(side, head));
  const Shape* theirs = graph(opposite(side)).shape(end_of(opposite(side), of(side, head)));
  const NodeId view = next_free(side, end_of(side, head), "aten::reshape");
  if (ours == nullptr || theirs == nullptr || view == none || ours->size() >= theirs->size()) {
    return;
  }
  if (const Shape* viewed = graph(side).shape(view);
      viewed != nullptr && may_equal(*viewed, *theirs)) {
    extend(side, head, view);
  }
}

}  // namespace twinlens
