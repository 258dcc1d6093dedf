// Recognises activations and normalisations that are written out in arithmetic. Exporters order
// the factors in many ways, so no fixed pattern is sought. From a telling operator, the data flow
// is followed down to the product where it meets the input again, and from there back up until all
// paths come from one tensor:
//
//   x -> div -> erf -> add -> mul -> mul
//   '--------------------------^
#include <algorithm>
#include <array>

#include "core/match/grouping.h"

namespace twinlens {
namespace {

constexpr std::size_t most_members = 14;

// The operator that tells a formula, and the formula. The first that the members hold counts.
constexpr auto telling_operators = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"erf", "gelu"},
    {"softplus", "mish"},
    {"tanh", "gelu"},
    {"sigmoid", "silu"},
    {"hardsigmoid", "hardswish"},
    {"sqrt", "rms_norm"},
    {"rsqrt", "rms_norm"},
});

std::string_view formula_told_by(const MatchGraph& graph, NodeId id) {
  const auto* found = std::ranges::find_if(
      telling_operators, [&](const auto& entry) { return is(graph, id, entry.first); });
  return found == telling_operators.end() ? std::string_view() : found->second;
}

bool may_be_member(const MatchGraph& graph, NodeId id) {
  const Metatype type = graph.nodes[id].info.metatype;
  return type == Metatype::Arithmetic || type == Metatype::Cast || is(graph, id, "mean") ||
         !formula_told_by(graph, id).empty();
}

// Adds the nodes from which `members[0]` is computed, up to the one tensor that they all come from.
// Returns that tensor's producer, or `none`.
NodeId add_up_to_input(const MatchGraph& graph, std::vector<NodeId>& members) {
  std::vector<NodeId> open = varying_inputs(graph, members[0]);
  while (open.size() > 1) {
    const auto latest = std::ranges::max_element(open);
    const NodeId id = *latest;
    open.erase(latest);
    if (members.size() == most_members || !may_be_member(graph, id) ||
        !is_read_only_by(graph, id, members)) {
      return none;
    }
    members.push_back(id);
    for (const NodeId input : varying_inputs(graph, id)) {
      if (std::ranges::count(open, input) == 0) open.push_back(input);
    }
  }
  return open.empty() ? none : open[0];
}

// Adds x - mean(x), if `input` is that.
bool add_centring(const MatchGraph& graph, NodeId input, std::vector<NodeId>& members) {
  if (!is(graph, input, "sub") || !is_read_only_by(graph, input, members)) return false;
  const std::vector<NodeId> operands = varying_inputs(graph, input);
  if (operands.size() != 2 || !is(graph, operands[1], "mean") ||
      only_reader(graph, operands[1]) != input ||
      varying_inputs(graph, operands[1]) != std::vector{operands[0]}) {
    return false;
  }
  members.insert(members.end(), {input, operands[1]});
  return true;
}

// Adds the reader of `last`, if it is this operator and its other operands are constants.
bool add_next(const MatchGraph& graph, std::string_view name, NodeId& last, Composite& composite) {
  const NodeId next = only_reader(graph, last);
  if (!is(graph, next, name) || varying_inputs(graph, next).size() != 1) return false;
  const bool is_affine = composite.info.metatype == Metatype::Normalisation && name != "to";
  if (is_affine && constant_elements(graph, next) < 2) return false;
  composite.members.push_back(last = next);
  return true;
}

}  // namespace

std::optional<Composite> formula_at(const MatchGraph& graph, NodeId id,
                                    const std::vector<std::string>& wanted) {
  std::string formula(formula_told_by(graph, id));
  if (formula.empty()) return std::nullopt;
  NodeId last = id;
  for (std::size_t steps = 0; last != none && varying_inputs(graph, last).size() < 2; ++steps) {
    last = steps < most_members ? only_reader(graph, last) : none;
  }
  if (!is(graph, last, "mul") && !is(graph, last, "div")) return std::nullopt;
  Composite composite{{last}, id};
  const NodeId input = add_up_to_input(graph, composite.members);
  const auto holds = [&](std::string_view name) {
    return std::ranges::any_of(composite.members,
                               [&](NodeId member) { return is(graph, member, name); });
  };
  if (input == none || (formula == "rms_norm") != holds("mean")) return std::nullopt;
  if (formula == "rms_norm" && (holds("sub") || add_centring(graph, input, composite.members))) {
    formula = "layer_norm";
  }
  composite.info = describe_operator("aten::" + formula);
  if (std::ranges::count(wanted, composite.info.canonical) == 0) return std::nullopt;

  const std::vector<NodeId> factors = varying_inputs(graph, last);
  const auto is_unhalved = [&](NodeId factor) {
    return factor == input || is(graph, factor, "add");
  };
  if (formula == "gelu" && std::ranges::all_of(factors, is_unhalved)) {
    add_next(graph, "mul", last, composite);
  } else if (composite.info.metatype == Metatype::Normalisation) {
    add_next(graph, "to", last, composite);
    if (add_next(graph, "mul", last, composite)) composite.head = last;
    if (formula == "layer_norm") add_next(graph, "add", last, composite);
  }
  return composite;
}

}  // namespace twinlens
