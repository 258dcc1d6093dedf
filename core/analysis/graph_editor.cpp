#include "core/analysis/graph_editor.h"

#include <ATen/ops/quantize_per_tensor.h>
#include <algorithm>
#include <cmath>
#include "core/analysis/tensor_statistics.h"
#include "core/analysis/weight_comparison.h"
#include "core/base/error.h"
#include "core/runtime/tensors.h"
#include "core/runtime/weights.h"

namespace twinlens {
namespace {

using Rounding = ChangeSet::Rounding;
using Tensors = std::vector<at::Tensor>;

// The grid that a changed quantizer rounds to; absent if it is bypassed. Zero stays on a level, as
// in every PyTorch quantizer.
std::optional<Grid> grid_for(const Quantizer& quantizer, const Rounding& rounding) {
  if (rounding.is_bypass()) return std::nullopt;
  if (!quantizer.grid) fail("it has no single fixed range to change");
  const auto [least, most] =
      rounding.range.value_or(ValueRange{quantizer.grid->low(), quantizer.grid->high()});
  const double low = std::min(least, 0.0);
  const double steps = rounding.bits ? std::exp2(*rounding.bits) - 1 : quantizer.levels - 1;
  const double scale = (std::max(most, 0.0) - low) / steps;
  return Grid{scale, std::round(-low / scale), 0, steps};
}

at::Tensor rounded(const at::Tensor& tensor, const std::optional<Grid>& grid) {
  const at::Tensor x = dense_values(tensor);
  if (!grid) return x.clone();
  return x.to(at::kFloat)
      .mul(1 / grid->scale)
      .round_()
      .clamp_(grid->lowest_level - grid->zero_point, grid->highest_level - grid->zero_point)
      .mul_(grid->scale)
      .to(x.scalar_type());
}

at::Tensor as_declared(const at::Tensor& tensor, const Value& value) {
  return dtype_of(value) == DType::Unknown ? tensor : tensor.to(scalar_type(dtype_of(value)));
}

// A substitute's results, rounded and typed as the candidate's next operators take them.
Tensors as_candidate_gives(Tensors results, const GraphEditor::Substitute& substitute,
                           const Graph& graph, NodeId tail) {
  const QuietScope quiet;
  for (std::size_t at = 0; at < results.size(); ++at) {
    if (!results[at].defined()) continue;
    results[at] =
        as_declared(substitute.rounded ? rounded(results[at], substitute.rounded) : results[at],
                    graph.values[graph.nodes[tail].results[at]]);
  }
  if (const std::optional<Grid>& grid = substitute.packed) {
    results[0] = at::quantize_per_tensor(results[0].to(at::kFloat), grid->scale,
                                         static_cast<std::int64_t>(grid->zero_point), at::kQUInt8);
  }
  return results;
}

bool gives_quantized_tensor(const Node& node) { return node.op.starts_with("aten::quantize_per_"); }

}  // namespace

GraphEditor::GraphEditor(const Models& models, const Matching& matching)
    : models_(models),
      matching_(&matching),
      owner_(graph().nodes.size(), none),
      kernel_of_(owner_.size()) {
  for (std::size_t pair = 0; pair < matching.pairs.size(); ++pair) {
    for (const NodeId id : matching.pairs[pair].nodes[Candidate]) owner_[id] = pair;
  }
  for (const Quantizer& quantizer : models[Candidate]->quantizers) {
    if (quantizer.kind == QuantizerKind::Kernel && !quantizer.is_dynamic) {
      kernel_of_[quantizer.rounding_node] = &quantizer;
    }
  }
}

// With `before_quantizers`, the substitute reads its inputs as they were before any rounding.
GraphEditor::Substitute& GraphEditor::add_substitute(Replacements& replacements, std::size_t index,
                                                     bool before_quantizers) const {
  if (const auto known = replacements.substitutes.find(index);
      known != replacements.substitutes.end()) {
    return known->second;
  }
  if (index == none) fail("it is in no pair, so the reference has nothing to run in its place");
  const SubgraphPair& pair = matching_->pairs[index];
  std::vector<ReferenceSubgraph::Entry> entries =
      pair.entries.value_or(std::vector<ReferenceSubgraph::Entry>());
  for (ReferenceSubgraph::Entry& entry : entries) {
    for (NodeId at = graph().values[entry.candidate].producer;
         before_quantizers && at != none && graph().nodes[at].role == Role::Quantizer;
         at = graph().values[entry.candidate].producer) {
      entry = {entry.reference, graph().nodes[at].operands().at(0), at};
    }
  }
  std::vector<ValueId> results =
      models_[Reference]->graph().nodes[pair.last_operators[Reference]].results;
  results.resize(
      std::min(results.size(), graph().nodes[pair.last_operators[Candidate]].results.size()));
  const bool writes_elsewhere =
      std::ranges::any_of(graph().nodes[pair.last_operators[Candidate]].arguments,
                          &NamedArgument::is_written) &&
      pair.metatype == Metatype::Indexing;
  auto subgraph = pair.entries && !pair.results.empty() && !writes_elsewhere
                      ? ReferenceSubgraph::of(models_[Reference]->model, entries, results)
                      : std::nullopt;
  if (!subgraph) {
    fail("the reference's subgraph cannot run in the place of {}",
         graph().nodes[pair.operators[0][Candidate]].name);
  }
  replacements.first = std::min(replacements.first, pair.last_operators[Candidate]);
  for (const ReferenceSubgraph::Entry& entry : subgraph->entries()) {
    replacements.first = std::min(replacements.first, entry.reader);
  }
  const Quantizer* kernel = kernel_of_[pair.last_operators[Candidate]];
  return replacements.substitutes
      .emplace(index, Substitute{std::move(*subgraph), std::nullopt,
                                 kernel != nullptr ? kernel->grid : std::nullopt})
      .first->second;
}

void GraphEditor::change_quantizer(Replacements& replacements, std::size_t index,
                                   const Rounding& rounding, std::set<ValueId>& unpacked) const {
  const Quantizer& quantizer = models_[Candidate]->quantizers.at(index);
  const Node& node = graph().nodes[quantizer.rounding_node];
  const std::size_t pair = owner_[quantizer.rounding_node];
  if (quantizer.has_own_nodes()) {
    replacements.skipped[index] = grid_for(quantizer, rounding);
    replacements.first = std::min(replacements.first, quantizer.nodes[0]);
    if (gives_quantized_tensor(node)) unpacked.insert(quantizer.outputs[0]);
  } else if (quantizer.kind == QuantizerKind::Kernel) {
    Substitute& substitute = add_substitute(replacements, pair, false);
    substitute.rounded = grid_for(quantizer, rounding);
    substitute.packed.reset();
    unpacked.insert(quantizer.outputs.begin(), quantizer.outputs.end());
  } else if (pair != none &&
             !models_[Candidate]->encodings.at(quantizer.rounding_node).takes_raw_levels &&
             node.argument("unpacked_weight") == nullptr &&
             matching_->pairs[pair].unfolded_side != Candidate &&
             main_weight(graph(), node).value_or(WeightOperand()).transposed_groups <= 1 &&
             models_[Reference]->encodings.contains(
                 matching_->pairs[pair].operators[0][Reference])) {
    if (rounding.range) fail("a weight's range comes from the weight; change its bits instead");
    replacements.weights[pair] = rounding;
    replacements.first = std::min(replacements.first, quantizer.rounding_node);
  } else {
    if (!rounding.is_bypass()) fail("its kernel takes no other weights");
    add_substitute(replacements, pair, false);
  }
}

// Follows the values that the changes have turned from quantized tensors into floats. Most
// operators pass floats on, but an int8 kernel cannot take them, so it gets a substitute too.
void GraphEditor::follow_unpacked(Replacements& replacements, std::set<ValueId> unpacked) const {
  for (NodeId id = replacements.first; !unpacked.empty() && id < graph().nodes.size(); ++id) {
    const Node& node = graph().nodes[id];
    const bool is_kernel = is_static_kernel(node);
    const bool is_substituted = is_kernel && replacements.substitutes.contains(owner_[id]);
    if (node.role == Role::Dead ||
        (!is_substituted && std::ranges::none_of(node.operands(), [&](ValueId operand) {
          return unpacked.contains(operand);
        }))) {
      continue;
    }
    if (node.info.metatype == Metatype::Quantize ||
        (is_kernel && add_substitute(replacements, owner_[id], false).packed)) {
      continue;
    }
    if (node.role == Role::Operator) unpacked.insert(node.results.begin(), node.results.end());
  }
}

// Whether a kernel's result must stay a quantized tensor. PyTorch's quantizers put no rounding
// between two layers in float.
bool GraphEditor::feeds_int8_kernel(NodeId kernel, const std::set<std::size_t>& float_pairs) const {
  std::set<ValueId> reached(graph().nodes[kernel].results.begin(),
                            graph().nodes[kernel].results.end());
  const auto is_reached = [&](ValueId id) { return reached.contains(id); };
  const auto is_other_tensor = [&](ValueId id) {
    return !is_reached(id) && graph().values[id].type;
  };
  for (NodeId id = kernel + 1; id < graph().nodes.size(); ++id) {
    const Node& node = graph().nodes[id];
    if (node.role != Role::Operator || node.info.metatype == Metatype::Quantize ||
        std::ranges::none_of(node.operands(), is_reached) ||
        (is_static_kernel(node) && float_pairs.contains(owner_[id]))) {
      continue;
    }
    // An operator that joins the result with another quantized tensor cannot take floats either.
    if (is_static_kernel(node) || std::ranges::any_of(node.operands(), is_other_tensor)) {
      return true;
    }
    reached.insert(node.results.begin(), node.results.end());
  }
  return std::ranges::any_of(graph().outputs, is_reached);
}

GraphEditor::Replacements GraphEditor::replacements_for(const ChangeSet& changes) const {
  Replacements replacements;
  std::set<ValueId> unpacked;
  for (const std::size_t pair : changes.float_pairs) {
    const Node& tail = graph().nodes[matching_->pairs.at(pair).last_operators[Candidate]];
    const bool takes_quantized =
        kernel_of_[matching_->pairs[pair].last_operators[Candidate]] == nullptr &&
        models_[Candidate]->model.uses_quantized_engine && !tail.op.ends_with("_dynamic");
    Substitute& substitute = add_substitute(replacements, pair, true);
    const bool stays_float =
        substitute.packed &&
        !feeds_int8_kernel(matching_->pairs[pair].last_operators[Candidate], changes.float_pairs);
    if (stays_float) substitute.packed.reset();
    if (stays_float || (!substitute.packed && takes_quantized)) {
      unpacked.insert(tail.results.begin(), tail.results.end());
    }
  }
  for (const auto& [index, rounding] : changes.quantizers) {
    change_quantizer(replacements, index, rounding, unpacked);
  }
  follow_unpacked(replacements, std::move(unpacked));
  return replacements;
}

at::Tensor GraphEditor::replaced_weight(std::size_t index, const Rounding& rounding,
                                        const Sides<Interpreter*>& interpreters) const {
  const SubgraphPair& pair = matching_->pairs[index];
  const WeightOperand operand =
      main_weight(graph(), graph().nodes[pair.operators[0][Candidate]]).value_or(WeightOperand());
  at::Tensor weight =
      effective_weight(pair, Reference, *models_[Reference], *interpreters[Reference]);
  if (weight.defined() && pair.scalers[Candidate] != none) {
    weight = weight.div(
        input_gains(pair, Candidate, *models_[Candidate], *interpreters[Candidate], weight));
  }
  if (weight.defined() && rounding.bits) {
    // Symmetric, with a scale for each channel.
    const at::Tensor rows = weight.reshape({weight.size(0), -1});
    const at::Tensor scales =
        rows.abs().amax(1, true).div(std::exp2(*rounding.bits - 1) - 1).clamp_min(1e-30);
    weight = rows.div(scales).round_().mul_(scales).reshape(weight.sizes());
  }
  weight = weight_as_operand(weight, graph().values[operand.value], operand);
  if (!weight.defined()) fail("the reference's weight does not fit this layer");
  return weight;
}

void GraphEditor::apply(const Replacements& replacements, WatchedRun& candidate,
                        Interpreter& reference) const {
  Interpreter::Overrides overrides;
  for (const auto& [index, grid] : replacements.skipped) {
    const Quantizer& quantizer = models_[Candidate]->quantizers[index];
    for (const NodeId id : quantizer.nodes) {
      const Node* node = &graph().nodes[id];
      if (node->info.trait == Trait::ChoosesScale) continue;
      overrides.nodes[id] = [this, node, grid](Interpreter& self) -> Tensors {
        const at::Tensor x = self.tensor(node->operands().at(0));
        return {node->info.trait == Trait::Quantizes
                    ? x
                    : as_declared(rounded(x, grid), graph().values[node->results[0]])};
      };
    }
  }
  for (const auto& [pair, rounding] : replacements.weights) {
    const ValueId weight =
        main_weight(graph(), graph().nodes[matching_->pairs[pair].operators[0][Candidate]])
            .value_or(WeightOperand())
            .value;
    overrides.constants[weight] =
        [this, pair, rounding, both = Sides<Interpreter*>{&reference, &candidate.interpreter()}] {
          return replaced_weight(pair, rounding, both);
        };
  }
  for (const auto& [pair, substitute] : replacements.substitutes) {
    const WatchedRun::Key key{WatchedRun::Purpose::Substitute, pair};
    const NodeId tail = matching_->pairs[pair].last_operators[Candidate];
    candidate.watch(key, substitute.subgraph.entries());
    overrides.nodes[tail] = [this, key, tail, &substitute, &candidate, &reference](Interpreter&) {
      return as_candidate_gives(
          substitute.subgraph.run(reference,
                                  candidate.take(key, substitute.subgraph.entries().size())),
          substitute, graph(), tail);
    };
  }
  candidate.interpreter().set_overrides(std::move(overrides));
}

}  // namespace twinlens
