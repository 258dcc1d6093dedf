#include "core/engine/pair_differences.h"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include "core/base/module_path.h"
#include "core/engine/onnx_differences.h"
#include "core/graph/onnx_call.h"
#include "core/ops/arguments.h"

namespace twinlens {
namespace {

Shape fixed_shape(const std::vector<std::int64_t>& sizes) {
  Shape shape;
  for (const std::int64_t size : sizes) shape.push_back({size});
  return shape;
}

bool is_none_or_empty(const SettingValue& value) {
  return value == SettingValue() || value == SettingValue{SettingValue::List()};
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
  return is_filled || (a.only_moves_data() && b.only_moves_data()) ||
         std::ranges::count(known, both) > 0;
}

// Whether an operand has traded places with a constant, as in 1 - x against x - 1. The graph's
// edges show only the order of the operands that vary.
bool trades_places_with_a_constant(const Models& models, const Sides<NodeId>& ids) {
  const Node& a = models[Reference]->graph().nodes[ids[Reference]];
  const Node& b = models[Candidate]->graph().nodes[ids[Candidate]];
  const bool is_one_schema = a.op == b.op || a.op == b.op + '_' || a.op + '_' == b.op;
  if (commutes(a) || (!is_one_schema && a.info.metatype != Metatype::Arithmetic)) return false;
  return std::ranges::any_of(std::array{false, true}, [&](bool with_constants) {
    const auto ours = tensor_positions(models[Reference]->graph(), a, with_constants);
    const auto theirs = tensor_positions(models[Candidate]->graph(), b, with_constants);
    return ours.size() == theirs.size() && ours != theirs;
  });
}

// Finds the arguments that only one side's overload takes, such as a division's rounding_mode.
void compare_overloads(const Sides<const Node*>& nodes, const Sides<const NodeInfo*>& infos,
                       const std::string& owner, std::vector<Difference>& found) {
  const Metatype metatype = nodes[Reference]->info.metatype;
  if ((metatype != Metatype::Arithmetic && metatype != Metatype::Reduction) ||
      std::ranges::any_of(nodes,
                          [](const Node* node) { return !node->op.starts_with("aten::"); })) {
    return;
  }
  for (const SettingRow& row : settings_side_by_side(infos)) {
    const Side side = row.values[Reference] ? Reference : Candidate;
    const auto own = std::ranges::find(nodes[side]->arguments, row.name, &NamedArgument::name);
    if (nodes[opposite(side)]->argument(row.name) == nullptr &&
        own != nodes[side]->arguments.end() && !own->is_default &&
        !is_none_or_empty(row.values[side].value_or(SettingValue()))) {
      found.emplace_back(SettingsDiffer{owner, row.name, row.values});
    }
  }
}

void compare_grouping(const SubgraphPair& pair, std::vector<Difference>& found) {
  if (pair.unfolded_side) found.emplace_back(NormFolded{opposite(*pair.unfolded_side)});
  if (pair.scalers != Sides<NodeId>{none, none} || pair.is_rescaled) {
    found.emplace_back(FactorMoved{pair.is_rescaled});
  } else if (pair.is_regrouped) {
    found.emplace_back(
        OperatorCountsDiffer{{operators_on(pair, Reference), operators_on(pair, Candidate)}});
  }
}

void compare_settings(const Sides<const NodeInfo*>& nodes, bool is_kernel, const std::string& owner,
                      std::vector<Difference>& found) {
  for (const SettingRow& row : settings_side_by_side(nodes)) {
    // An int8 kernel's scale and zero point are compared as part of its quantizer.
    const bool is_grid = is_kernel && (row.name.find("scale") != std::string::npos ||
                                       row.name.find("zero_point") != std::string::npos);
    if (row.differs && !is_grid) {
      found.emplace_back(SettingsDiffer{owner, row.name, row.values});
    }
  }
}

}  // namespace

DifferenceFinder::DifferenceFinder(const Models& models,
                                   const Sides<const DescribedModel*>& described, bool is_respelled)
    : models_(models), described_(described), is_respelled_(is_respelled) {
  for (const Side side : both_sides) {
    for (std::size_t at = 0; at < models[side]->quantizers.size(); ++at) {
      quantizers_at_[side].emplace(models[side]->quantizers[at].rounding_node, at);
    }
  }
}

std::vector<std::size_t> DifferenceFinder::quantizers(const SubgraphPair& pair, Side side) const {
  std::vector<std::size_t> indices;
  for (const NodeId id : pair.nodes[side]) {
    for (auto [entry, end] = quantizers_at_[side].equal_range(id); entry != end; ++entry) {
      indices.push_back(entry->second);
    }
  }
  std::ranges::sort(indices);
  return indices;
}

void DifferenceFinder::compare_arguments(const SubgraphPair& pair, NodeId a, NodeId b,
                                         Differences& found) const {
  const Sides<const NodeInfo*> nodes{&info(Reference, a), &info(Candidate, b)};
  const bool is_regrouped = pair.is_regrouped || pair.unfolded_side;
  // The pair is named for its main operator, so a difference names only the other operators.
  const NodeId head = pair.operators[0][Reference];
  const std::string owner = a == head
                                ? ""
                                : std::string(relative_name(info(Reference, head).module,
                                                            qualified_name(*nodes[Reference])));
  const bool has_onnx = node(Reference, a).onnx || node(Candidate, b).onnx;
  const OperatorPair operators{{&models_[Reference]->graph(), &models_[Candidate]->graph()},
                               {&node(Reference, a), &node(Candidate, b)},
                               nodes,
                               owner};
  if (has_onnx && (!is_one_onnx_operator(operators) || (pair.is_regrouped && is_respelled_))) {
    compare_shared_settings(operators, found);
    return;
  }
  compare_settings(nodes, is_static_kernel(node(Reference, a)), owner, found);
  if (has_onnx && !pair.unfolded_side) compare_optional_arguments(operators, found);
  if (!pair.is_regrouped) {
    compare_overloads({&node(Reference, a), &node(Candidate, b)}, nodes, owner, found);
  }
  if (!pair.is_regrouped && trades_places_with_a_constant(models_, {a, b})) {
    found.emplace_back(OperandsSwapped{owner});
  }
  // A packed recurrent layer holds its biases twice.
  if (!is_regrouped && !has_onnx && pair.metatype != Metatype::Recurrent &&
      nodes[Reference]->weights.size() != nodes[Candidate]->weights.size()) {
    found.emplace_back(StoredTensorCountsDiffer{
        {nodes[Reference]->weights.size(), nodes[Candidate]->weights.size()}});
  }
}

void DifferenceFinder::compare_operators(const SubgraphPair& pair, Differences& found) const {
  for (const auto& [a, b] : pair.operators) {
    if (a == none || b == none) continue;
    const Sides<const NodeInfo*> nodes{&info(Reference, a), &info(Candidate, b)};
    const bool is_one_operator = nodes[Reference]->canonical == nodes[Candidate]->canonical;
    if ((!is_one_operator && pair.evidence == MatchEvidence::User) ||
        (pair.lacks_fused_step && a == pair.operators[0][Reference])) {
      found.emplace_back(OperatorsDiffer{{nodes[Reference]->op, nodes[Candidate]->op}});
    } else if (node(Reference, a).onnx || node(Candidate, b).onnx) {
      // An integer operator's quantizers say how it differs.
      const bool is_quantized =
          has_float_form(node(Reference, a)) || has_float_form(node(Candidate, b));
      if (nodes[Reference]->op != nodes[Candidate]->op && !pair.is_regrouped && !is_quantized) {
        found.emplace_back(OperatorsDiffer{
            {nodes[Reference]->op, nodes[Candidate]->op},
            is_respelled_ &&
                (is_one_operator || std::ranges::count(pair.respelled_operators, a) == 0)});
      }
    } else if (std::ranges::count(pair.respelled_operators, a) > 0) {
      const bool is_spelling = may_be_respelled(node(Reference, a).info, node(Candidate, b).info);
      found.emplace_back(
          OperatorsDiffer{{nodes[Reference]->op, nodes[Candidate]->op}, is_spelling});
    }
    if (is_one_operator) compare_arguments(pair, a, b, found);
  }
  compare_grouping(pair, found);
  if (pair.is_rewired) found.emplace_back(InputsDiffer());
}

void DifferenceFinder::compare_results(const SubgraphPair& pair, Differences& found) const {
  const std::vector<ValueId>& ours = node(Reference, pair.last_operators[Reference]).results;
  const std::vector<ValueId>& theirs = node(Candidate, pair.last_operators[Candidate]).results;
  if (ours.empty() || theirs.empty() || pair.slices != Sides<std::vector<NodeId>>()) return;
  const std::optional<TensorType>& a = models_[Reference]->graph().values[ours[0]].type;
  const std::optional<TensorType>& b = models_[Candidate]->graph().values[theirs[0]].type;
  if (!a || !b || !a->has_shape || !b->has_shape) return;
  if (!may_equal(a->shape, b->shape)) {
    found.emplace_back(ShapesDiffer{PairTensor::Result, {a->shape, b->shape}});
  }
  if (a->dtype != b->dtype && !is_quantized_dtype(a->dtype) && !is_quantized_dtype(b->dtype)) {
    found.emplace_back(TypesDiffer{PairTensor::Result, {a->dtype, b->dtype}});
  }
}

void DifferenceFinder::compare_weights(const SubgraphPair& pair, bool requantized,
                                       Differences& found) const {
  const auto [a, b] = pair.operators[0];
  const std::vector<TensorInfo>& ours = info(Reference, a).weights;
  const std::vector<TensorInfo>& theirs = info(Candidate, b).weights;
  if (ours.empty() || theirs.empty() || pair.joined_layers != Sides<std::vector<NodeId>>()) return;
  const TensorType mine = ours[0].type.value_or(TensorType());
  const TensorType other = theirs[0].type.value_or(TensorType());
  if (mine.dtype != other.dtype && !requantized) {
    found.emplace_back(TypesDiffer{PairTensor::Weight, {mine.dtype, other.dtype}});
  }
  const auto x = models_[Reference]->fingerprints.find(a);
  const auto y = models_[Candidate]->fingerprints.find(b);
  if (x == models_[Reference]->fingerprints.end() || y == models_[Candidate]->fingerprints.end()) {
    if (mine.shape != other.shape && !requantized && !pair.is_regrouped && !is_respelled_) {
      found.emplace_back(ShapesDiffer{PairTensor::Weight, {mine.shape, other.shape}});
    }
  } else if (x->second.shape != y->second.shape) {
    found.emplace_back(ShapesDiffer{PairTensor::Weight,
                                    {fixed_shape(x->second.shape), fixed_shape(y->second.shape)}});
  } else if (x->second.elements != y->second.elements && !requantized && !pair.unfolded_side) {
    found.emplace_back(WeightsDiffer());
  }
}

// Quantizers with no grid can round alike and still differ, as in their axis or their limits.
void DifferenceFinder::compare_quantizer_settings(const QuantizersDiffer& alike,
                                                  Differences& found) const {
  for (std::size_t at = 0; at < alike.quantizers[Reference].size(); ++at) {
    const Quantizer& a = models_[Reference]->quantizers[alike.quantizers[Reference][at]];
    const Quantizer& b = models_[Candidate]->quantizers[alike.quantizers[Candidate][at]];
    if (a.grid || !a.has_own_nodes() || a.nodes.size() != b.nodes.size()) continue;
    for (std::size_t step = 0; step < a.nodes.size(); ++step) {
      const Sides<const NodeInfo*> nodes{&info(Reference, a.nodes[step]),
                                         &info(Candidate, b.nodes[step])};
      if (nodes[Reference]->op == nodes[Candidate]->op) {
        compare_settings(nodes, false, nodes[Reference]->name, found);
      }
    }
  }
}

std::vector<Difference> DifferenceFinder::of(const SubgraphPair& pair) const {
  Differences found;
  QuantizersDiffer both{{quantizers(pair, Reference), quantizers(pair, Candidate)}};
  const bool requantized = !std::ranges::equal(
      both.quantizers[Reference], both.quantizers[Candidate], [&](std::size_t a, std::size_t b) {
        return round_alike(described_[Reference]->info.quantizers[a],
                           described_[Candidate]->info.quantizers[b]);
      });
  if (requantized) {
    found.emplace_back(std::move(both));
  } else {
    compare_quantizer_settings(both, found);
  }
  compare_operators(pair, found);
  compare_results(pair, found);
  compare_weights(pair, requantized, found);
  return found;
}

}  // namespace twinlens
