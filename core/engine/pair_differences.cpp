#include "core/engine/pair_differences.h"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include "core/base/module_path.h"
#include "core/base/printable.h"
#include "core/ops/arguments.h"
#include "core/report/differences.h"
#include "core/report/wording.h"

namespace twinlens {
namespace {

std::string from_to(std::string_view what, std::string_view before, std::string_view after) {
  return fmt::format("{} {} -> {}", what, before, after);
}

std::size_t operators_on(const SubgraphPair& pair, Side side) {
  return static_cast<std::size_t>(std::ranges::count_if(
      pair.operators, [&](const Sides<NodeId>& row) { return row[side] != none; }));
}

// Two operators from one function may be a decomposition, but also another mode of that function,
// or an edited node that kept its metadata.
bool may_be_respelled(const OperatorInfo& a, const OperatorInfo& b) {
  constexpr auto known = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"aten::adaptive_avg_pool2d", "aten::mean"},
       {"aten::hardtanh", "aten::relu6"},
       {"aten::pow", "aten::square"},
       {"aten::rsub", "aten::sub"}});
  const std::pair<std::string_view, std::string_view> both = std::minmax(a.canonical, b.canonical);
  const bool is_filled = a.metatype == Metatype::Creation && b.metatype == Metatype::Creation &&
                         both.first.starts_with("aten::full");
  return is_filled || (a.only_moves() && b.only_moves()) || std::ranges::count(known, both) > 0;
}

// As in 1 - x against x - 1. The wiring shows only the order of what varies.
bool trades_places_with_a_constant(const Models& models, const Sides<NodeId>& ids) {
  const Node& a = models[Reference]->graph().nodes[ids[Reference]];
  const Node& b = models[Candidate]->graph().nodes[ids[Candidate]];
  const bool is_one_schema = a.op == b.op || a.op == b.op + '_' || a.op + '_' == b.op;
  if (commutes(a) || (!is_one_schema && a.info.metatype != Metatype::Arithmetic)) return false;
  return std::ranges::any_of(std::array{false, true}, [&](bool with_constants) {
    const auto ours = tensor_places(models[Reference]->graph(), a, with_constants);
    const auto theirs = tensor_places(models[Candidate]->graph(), b, with_constants);
    return ours.size() == theirs.size() && ours != theirs;
  });
}

// What only one overload of a formula takes, such as a division's rounding_mode.
void compare_overloads(const Sides<const Node*>& nodes, const Sides<const NodeInfo*>& infos,
                       const std::string& owner, std::vector<Difference>& found) {
  const Metatype metatype = nodes[Reference]->info.metatype;
  if ((metatype != Metatype::Arithmetic && metatype != Metatype::Reduction) ||
      std::ranges::any_of(nodes,
                          [](const Node* node) { return !node->op.starts_with("aten::"); })) {
    return;
  }
  for (const SettingRow& row : settings_side_by_side(infos)) {
    const Side side = row.values[Reference].empty() ? Candidate : Reference;
    const auto own = std::ranges::find(nodes[side]->arguments, row.name, &NamedArgument::name);
    if (nodes[opposite(side)]->argument(row.name) == nullptr &&
        own != nodes[side]->arguments.end() && !own->is_default && row.values[side] != "None" &&
        row.values[side] != "[]") {
      found.push_back({"arguments", fmt::format("{}{} {} only in the {}", owner, row.name,
                                                row.values[side], side_name(side))});
    }
  }
}

void compare_grouping(const SubgraphPair& pair, std::vector<Difference>& found) {
  if (pair.unfolded_side) {
    found.push_back({"fused", fmt::format("batch norm folded in the {}",
                                          side_name(opposite(*pair.unfolded_side)))});
  }
  if (pair.scalers != Sides<NodeId>{none, none} || pair.is_rescaled) {
    found.push_back(
        {"fused",
         pair.is_rescaled
             ? "a factor has moved between it and the next weights, so its results are not compared"
             : "a factor has moved between its input and its weight"});
  } else if (pair.is_regrouped) {
    found.push_back(
        {"fused", from_to("spelled as", counted(operators_on(pair, Reference), "operator"),
                          std::to_string(operators_on(pair, Candidate)))});
  }
}

void compare_settings(const Sides<const NodeInfo*>& nodes, bool is_kernel, const std::string& owner,
                      std::vector<Difference>& found) {
  for (const SettingRow& row : settings_side_by_side(nodes)) {
    // A kernel's scale is its quantizer's.
    const bool is_grid = is_kernel && (row.name.find("scale") != std::string::npos ||
                                       row.name.find("zero_point") != std::string::npos);
    if (row.differs && !is_grid) {
      found.push_back(
          {"arguments", from_to(owner + row.name, row.values[Reference], row.values[Candidate])});
    }
  }
}

}  // namespace

Differ::Differ(const Models& models, const Sides<const Described*>& described)
    : models_(models), described_(described) {
  for (const Side side : both_sides) {
    for (std::size_t at = 0; at < models[side]->quantizers.size(); ++at) {
      quantizers_at_[side].emplace(models[side]->quantizers[at].rounder, at);
    }
  }
}

std::string Differ::quantizers(const SubgraphPair& pair, Side side) const {
  std::vector<std::size_t> indices;
  for (const NodeId id : pair.nodes[side]) {
    for (auto [entry, end] = quantizers_at_[side].equal_range(id); entry != end; ++entry) {
      indices.push_back(entry->second);
    }
  }
  std::ranges::sort(indices);
  std::string text;
  for (const std::size_t index : indices) {
    text +=
        (text.empty() ? "" : " and ") + quantizer_text(described_[side]->info.quantizers[index]);
  }
  return text;
}

void Differ::compare_arguments(const SubgraphPair& pair, NodeId a, NodeId b,
                               Differences& found) const {
  const Sides<const NodeInfo*> nodes{&info(Reference, a), &info(Candidate, b)};
  const bool is_regrouped = pair.is_regrouped || pair.unfolded_side;
  // The pair is named for its first operator only.
  const NodeId head = pair.operators[0][Reference];
  const std::string owner = a == head ? ""
                                      : std::string(seen_from(info(Reference, head).module,
                                                              qualified_name(*nodes[Reference]))) +
                                            ": ";
  compare_settings(nodes, is_static_kernel(node(Reference, a)), owner, found);
  if (!pair.is_regrouped) {
    compare_overloads({&node(Reference, a), &node(Candidate, b)}, nodes, owner, found);
  }
  if (!pair.is_regrouped && trades_places_with_a_constant(models_, {a, b})) {
    found.push_back({"inputs", owner + "its operands are in another order"});
  }
  // A packed recurrent layer holds its biases twice.
  if (!is_regrouped && pair.metatype != Metatype::Recurrent &&
      nodes[Reference]->weights.size() != nodes[Candidate]->weights.size()) {
    found.push_back(
        {"arguments", from_to("takes", counted(nodes[Reference]->weights.size(), "stored tensor"),
                              std::to_string(nodes[Candidate]->weights.size()))});
  }
}

void Differ::compare_operators(const SubgraphPair& pair, Differences& found) const {
  for (const auto& [a, b] : pair.operators) {
    if (a == none || b == none) continue;
    const Sides<const NodeInfo*> nodes{&info(Reference, a), &info(Candidate, b)};
    const bool is_one_operator = nodes[Reference]->canonical == nodes[Candidate]->canonical;
    if ((!is_one_operator && pair.evidence == MatchEvidence::User) ||
        (pair.lacks_fused_step && a == pair.operators[0][Reference])) {
      found.push_back(
          {"operator", from_to("operator", nodes[Reference]->op, nodes[Candidate]->op)});
    } else if (std::ranges::count(pair.namesakes, a) > 0) {
      const bool is_spelling = may_be_respelled(node(Reference, a).info, node(Candidate, b).info);
      found.push_back({is_spelling ? "fused" : "operator",
                       from_to(is_spelling ? "spelled as" : "operator", nodes[Reference]->op,
                               nodes[Candidate]->op)});
    }
    if (is_one_operator) compare_arguments(pair, a, b, found);
  }
  compare_grouping(pair, found);
  if (pair.is_rewired) found.push_back({"inputs", "reads other tensors"});
}

void Differ::compare_results(const SubgraphPair& pair, Differences& found) const {
  const std::vector<ValueId>& ours = node(Reference, pair.tails[Reference]).results;
  const std::vector<ValueId>& theirs = node(Candidate, pair.tails[Candidate]).results;
  if (ours.empty() || theirs.empty()) return;
  const std::optional<TensorType>& a = models_[Reference]->graph().values[ours[0]].type;
  const std::optional<TensorType>& b = models_[Candidate]->graph().values[theirs[0]].type;
  if (!a || !b || !a->has_shape || !b->has_shape) return;
  if (!may_equal(a->shape, b->shape)) {
    found.push_back({"shape", from_to("result", shape_text(a->shape), shape_text(b->shape))});
  }
  if (a->dtype != b->dtype) {
    found.push_back({"type", from_to("result", dtype_name(a->dtype), dtype_name(b->dtype))});
  }
}

void Differ::compare_weights(const SubgraphPair& pair, bool requantized, Differences& found) const {
  const auto [a, b] = pair.operators[0];
  const std::vector<TensorInfo>& ours = info(Reference, a).weights;
  const std::vector<TensorInfo>& theirs = info(Candidate, b).weights;
  if (ours.empty() || theirs.empty()) return;
  if (ours[0].dtype != theirs[0].dtype && !requantized) {
    found.push_back({"type", from_to("weight", ours[0].dtype, theirs[0].dtype)});
  }
  const auto x = models_[Reference]->fingerprints.find(a);
  const auto y = models_[Candidate]->fingerprints.find(b);
  if (x == models_[Reference]->fingerprints.end() || y == models_[Candidate]->fingerprints.end()) {
    if (ours[0].shape != theirs[0].shape && !requantized && !pair.is_regrouped) {
      found.push_back({"shape", from_to("weight", ours[0].shape, theirs[0].shape)});
    }
  } else if (x->second.shape != y->second.shape) {
    found.push_back(
        {"shape", from_to("weight", shape_text(x->second.shape), shape_text(y->second.shape))});
  } else if (x->second.elements != y->second.elements && !requantized && !pair.unfolded_side) {
    found.push_back({"weights", "weight differs"});
  }
}

std::vector<Difference> Differ::of(const SubgraphPair& pair) const {
  Differences found;
  const std::string ours = quantizers(pair, Reference);
  const std::string theirs = quantizers(pair, Candidate);
  if (ours != theirs) {
    found.push_back(
        {"quantized",
         ours.empty() ? theirs : ours + " -> " + (theirs.empty() ? "not quantized" : theirs)});
  }
  compare_operators(pair, found);
  compare_results(pair, found);
  compare_weights(pair, ours != theirs, found);
  return found;
}

}  // namespace twinlens
