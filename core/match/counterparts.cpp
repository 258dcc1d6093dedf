#include "core/match/counterparts.h"

#include <algorithm>
#include "core/match/grouping.h"

namespace twinlens {
namespace {

// The number that a node multiplies or divides its one tensor by; 1 for any other node.
double factor_of(const Node& node) {
  const bool is_product = node.op == "com.microsoft::FusedMatMul";
  const bool scales =
      is_product || node.info.canonical == "aten::mul" || node.info.canonical == "aten::div";
  return scales ? node.number(is_product ? "alpha" : "other", 1) : 1;
}

}  // namespace

Counterparts::Counterparts(const MatchGraph& reference, const MatchGraph& candidate,
                           bool is_respelled)
    : graphs_{&reference, &candidate},
      is_respelled_(is_respelled),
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
    absorb_factor(side, heads[side]);
    if (is_respelled_) absorb_scale_and_shift(side, heads[side]);
    states_[Reference][reference].lacks_fused_step |= !absorb_fused(side, heads[side]);
  }
  for (const Side side : both_sides) absorb_activation_in_range(side, heads[side]);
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
  std::vector<NodeId> steps;
  if (const NodeId norm = foldable_norm(side, head); norm != none) steps.push_back(norm);
  for (const std::string& name : wanted) {
    const NodeId last = steps.empty() ? last_of(side, head) : steps.back();
    // A fused residual sum reads a second tensor.
    const NodeId next = graph(side).sole_reader(last);
    const bool is_sum = name == "aten::add" && next != none && is_free(side, next) &&
                        graph(side).nodes[next].info.canonical == name;
    if (steps.emplace_back(is_sum ? next : free_reader(side, last, name)) == none) return false;
  }
  for (const NodeId step : steps) absorb(side, head, step);
  return true;
}

NodeId Counterparts::foldable_norm(Side side, NodeId head) const {
  return graph(side).model.foldable_norms.contains(head)
             ? free_reader(side, last_of(side, head), "aten::batch_norm")
             : none;
}

// ONNX Runtime's optimiser moves a multiplication by a number into the matrix product before it.
void Counterparts::absorb_factor(Side side, NodeId head) {
  const MatchGraph& other = graph(opposite(side));
  const NodeId fused = of(side, head);
  if (other.nodes[fused].info.metatype == Metatype::Arithmetic ||
      factor_of(other.original(fused)) == factor_of(graph(side).original(head)) ||
      factor_of(other.original(fused)) == 1) {
    return;
  }
  const NodeId next = graph(side).sole_reader(last_of(side, head));
  const NodeId theirs = other.sole_reader(fused);
  if (next != none && is_free(side, next) && factor_of(graph(side).original(next)) != 1 &&
      (theirs == none || factor_of(other.original(theirs)) == 1)) {
    absorb(side, head, next);
  }
}

// ONNX Runtime's optimiser folds a constant factor and a constant summand into the convolution
// before them, as in a frozen batch norm.
void Counterparts::absorb_scale_and_shift(Side side, NodeId head) {
  const MatchGraph& other = graph(opposite(side));
  if (graph(side).nodes[head].info.metatype != Metatype::Convolution ||
      !other.model.model.is_onnx) {
    return;
  }
  for (const char* name : {"aten::mul", "aten::add"}) {
    const NodeId next = free_reader(side, last_of(side, head), name);
    const auto is_kept = [&](NodeId reader) {
      return other.nodes[reader].info.canonical == name &&
             varying_inputs(other, reader).size() == 1;
    };
    if (next == none) continue;
    if (graph(side).original(next).operands().size() > 2 ||
        varying_inputs(graph(side), next).size() > 1 ||
        std::ranges::any_of(other.nodes[of(side, head)].readers, is_kept)) {
      return;
    }
    absorb(side, head, next);
  }
}

// ONNX Runtime's quantizer drops a ReLU or a clamp where the range of the quantizer in its place
// lies within its bounds.
void Counterparts::absorb_activation_in_range(Side side, NodeId head) {
  const MatchGraph& other = graph(opposite(side));
  const NodeId rounded = last_of(opposite(side), of(side, head));
  const Grid* grid = other.model.model.is_onnx ? other.result_grid(rounded) : nullptr;
  if (grid == nullptr) return;
  const NodeId norm =
      other.model.foldable_norms.contains(of(side, head)) ? none : foldable_norm(side, head);
  for (const char* name : {"aten::relu", "aten::hardtanh"}) {
    const NodeId next = free_reader(side, norm != none ? norm : last_of(side, head), name);
    const auto is_kept = [&](NodeId reader) { return other.nodes[reader].info.canonical == name; };
    if (next == none || std::ranges::any_of(other.nodes[rounded].readers, is_kept)) continue;
    const auto bounds = clamp_bounds(graph(side).original(next));
    if (!bounds || grid->low() < bounds->first - (grid->scale / 2) ||
        grid->high() > bounds->second + (grid->scale / 2)) {
      continue;
    }
    absorb(side, head, norm);
    absorb(side, head, next);
    states_[side][head].activation_in_range = next;
  }
}

void Counterparts::absorb_bias(Side side, NodeId head) {
  if (graph(side).has_bias(head) || !graph(opposite(side)).has_bias(of(side, head))) return;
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
