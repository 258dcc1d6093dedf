#include "core/analysis/graph_editor.h"

#include <algorithm>
#include <cmath>
#include "core/base/error.h"
#include "core/graph/onnx_call.h"
#include "core/ops/arguments.h"
#include "core/ops/float_reach.h"

namespace twinlens {
namespace {

using Rounding = ChangeSet::Rounding;

// The grid that a changed quantizer rounds to; absent if it is bypassed or dynamic.
std::optional<Grid> grid_for(const Quantizer& quantizer, const Rounding& rounding) {
  if (!rounding.bits && !rounding.range) {
    return rounding.smoothing.empty() ? std::nullopt : quantizer.grid;
  }
  if (!quantizer.grid) fail("it has no single fixed range to change");
  const auto [least, most] =
      rounding.range.value_or(ValueRange{quantizer.grid->low(), quantizer.grid->high()});
  return grid_over(least, most, rounding.bits ? std::exp2(*rounding.bits) : quantizer.levels);
}

// Whether the node's first operand is a quantized tensor that an int8 kernel has made.
bool takes_quantized_tensor(const Graph& graph, const Node& node) {
  for (const Node* at = &node; !at->operands().empty();) {
    const NodeId producer = graph.values[at->operands()[0]].producer;
    if (producer == none || graph.nodes[producer].role != Role::Operator) break;
    at = &graph.nodes[producer];
    if (is_static_kernel(*at)) return true;
  }
  return false;
}

// Whether the quantizer is inside a kernel, and rounds the kernel's input and not its result.
bool rounds_kernel_input(const Quantizer& quantizer) {
  return quantizer.kind == QuantizerKind::Kernel &&
         (quantizer.is_dynamic || quantizer.input != none);
}

// Whether a substitute can round its input as this quantizer inside the pair's kernel does.
bool can_repeat(const Quantizer& quantizer, const SubgraphPair& pair) {
  if (pair.metatype == Metatype::Recurrent || pair.scalers[Candidate] != none) return false;
  return quantizer.grid || quantizer.input == none ||
         (quantizer.rounded != none && quantizer.scale.value != none &&
          (quantizer.granularity == Granularity::Tensor ||
           quantizer.granularity == Granularity::Token));
}

// Whether the value is the result of pooling a quantized tensor. Its quantizer then belongs to the
// pooling, and stays whatever reads it.
bool is_quantized_pooling(const Graph& graph, ValueId value) {
  const NodeId pooling = graph.values[value].producer;
  if (pooling == none || graph.nodes[pooling].info.metatype != Metatype::Pooling) return false;
  const NodeId before = graph.values[graph.nodes[pooling].operands().at(0)].producer;
  return before != none && graph.nodes[before].info.trait == Trait::Dequantizes;
}

bool gives_quantized_tensor(const Node& node) { return node.op.starts_with("aten::quantize_per_"); }

}  // namespace

GraphEditor::GraphEditor(const Models& models, const Matching& matching)
    : models_(models),
      matching_(&matching),
      readers_(find_readers(graph())),
      owner_(matching.candidate_pairs(graph().nodes.size())),
      kernel_of_(owner_.size()) {
  for (std::size_t at = 0; at < models[Candidate]->quantizers.size(); ++at) {
    const Quantizer& quantizer = models[Candidate]->quantizers[at];
    if (!quantizer.has_own_nodes()) inside_.emplace(owner_[quantizer.rounding_node], at);
    if (quantizer.kind == QuantizerKind::Kernel && !rounds_kernel_input(quantizer)) {
      kernel_of_[quantizer.rounding_node] = &quantizer;
    }
  }
  if (models[Candidate]->model.is_onnx) exclusion_.emplace(*models[Candidate], matching, owner_);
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
    const ReferenceSubgraph::Entry rounded = entry;
    for (NodeId at = graph().values[entry.candidate].producer;
         before_quantizers && at != none && graph().nodes[at].role == Role::Quantizer;
         at = graph().values[entry.candidate].producer) {
      entry = {entry.reference, graph().nodes[at].operands().at(0), at};
    }
    if (is_quantized_pooling(graph(), entry.candidate)) entry = rounded;
  }
  std::vector<ValueId> results =
      models_[Reference]->graph().nodes[pair.last_operators[Reference]].results;
  results.resize(
      std::min(results.size(), graph().nodes[pair.last_operators[Candidate]].results.size()));
  const bool writes_elsewhere = graph().nodes[pair.last_operators[Candidate]].writes_in_place() &&
                                pair.metatype == Metatype::Indexing;
  // A fused normalisation may also give the sum that it normalises.
  const std::vector<ValueId>& own = graph().nodes[pair.last_operators[Candidate]].results;
  const bool gives_more =
      exclusion_ && inside_.contains(index) &&
      std::any_of(own.begin() + std::ssize(results), own.end(), [&](ValueId id) {
        return is_floating(dtype_of(graph().values[id])) && !readers_[id].empty();
      });
  auto subgraph = pair.entries && !pair.results.empty() && !writes_elsewhere && !gives_more &&
                          pair.slices[Reference].empty()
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
  if (!rounding.smoothing.empty() &&
      (!quantizer.has_own_nodes() || quantizer.granularity != Granularity::Tensor ||
       quantizer.levels < 2 || gives_quantized_tensor(node))) {
    fail(
        "only an activation that has one scale, and is quantized outside a kernel, can be "
        "smoothed");
  }
  if (quantizer.has_own_nodes()) {
    replacements.skipped[index] = {grid_for(quantizer, rounding), rounding.smoothing};
    replacements.first = std::min(replacements.first, quantizer.nodes[0]);
    if (gives_quantized_tensor(node)) unpacked.insert(quantizer.outputs[0]);
  } else if (quantizer.kind == QuantizerKind::Bias) {
    if (!rounding.is_bypass()) fail("a bias takes its scale from its layer; bypass it instead");
    if (pair == none || matching_->pairs[pair].operators[0][Candidate] != quantizer.rounding_node) {
      fail("the reference has no bias for this layer");
    }
    replacements.biases.insert(quantizer.rounding_node);
    replacements.first = std::min(replacements.first, quantizer.rounding_node);
    if (has_float_form(node)) replacements.float_runs.try_emplace(quantizer.rounding_node);
  } else if (quantizer.kind == QuantizerKind::Weight) {
    change_weight(replacements, quantizer, rounding);
  } else if (has_float_form(node)) {
    FloatRun& run = replacements.float_runs[quantizer.rounding_node];
    run.grid = grid_for(quantizer, rounding);
    run.rounds_input = !rounds_kernel_input(quantizer);
    if (run.rounds_input) run.quantizer = index;
    replacements.first = std::min(replacements.first, quantizer.rounding_node);
  } else {
    Substitute& substitute = add_substitute(replacements, pair, false);
    if (rounds_kernel_input(quantizer)) return;  // `keep_other_rounding` sees to the input.
    substitute.rounded = grid_for(quantizer, rounding);
    substitute.packed.reset();
    unpacked.insert(quantizer.outputs.begin(), quantizer.outputs.end());
  }
}

void GraphEditor::change_weight(Replacements& replacements, const Quantizer& quantizer,
                                const Rounding& rounding) const {
  if (rounding.range) fail("a weight's range comes from the weight; change its bits instead");
  const NodeId layer = quantizer.rounding_node;
  const Node& node = graph().nodes[layer];
  const std::size_t index = owner_[layer];
  const auto takes_any_weight = [&](const SubgraphPair& pair) {
    if (node.onnx && pair.operators[0][Candidate] != layer &&
        std::ranges::count(pair.joined_layers[Candidate], layer) == 0) {
      fail("the reference has no weight for this layer alone");
    }
    return !models_[Candidate]->encodings.at(layer).takes_raw_levels &&
           node.argument("unpacked_weight") == nullptr && pair.unfolded_side != Candidate &&
           pair.unfolded_factors[Candidate] == none &&
           main_weight(graph(), node).value_or(WeightOperand()).transposed_groups <= 1 &&
           node.info.trait != Trait::PacksWeight &&
           (node.onnx ? pair.metatype != Metatype::Recurrent
                      : models_[Reference]->encodings.contains(pair.operators[0][Reference]));
  };
  if (index == none || !takes_any_weight(matching_->pairs[index])) {
    add_substitute(replacements, index, false);
    return;
  }
  replacements.weights[layer] = rounding;
  replacements.first = std::min(replacements.first, layer);
  if (has_float_form(node)) replacements.float_runs.try_emplace(layer);
}

// Rounds anew the weights that take up a quantizer's smoothing.
void GraphEditor::smooth_readers(Replacements& replacements, const Quantizer& quantizer,
                                 const SmoothedChannels& smoothing) const {
  for (const ValueId output :
       quantizer.outputs.empty() ? std::vector{quantizer.rounded} : quantizer.outputs) {
    if (std::ranges::count(graph().outputs, output) > 0) {
      fail("it is an output of the model, so no weight can take up its smoothing");
    }
    for (const NodeId id : readers_[output]) {
      const Node& node = graph().nodes[id];
      if (node.role != Role::Operator || replacements.substitutes.contains(owner_[id])) continue;
      smooth_weight(replacements, id, output, smoothing);
    }
  }
}

void GraphEditor::smooth_weight(Replacements& replacements, NodeId layer, ValueId input,
                                const SmoothedChannels& smoothing) const {
  const Node& node = graph().nodes[layer];
  if (!node.info.mixes_features() || !main_weight(graph(), node) || node.operands()[0] != input) {
    fail("{} reads it, and has no weight to take up its smoothing", node.name);
  }
  const std::vector<Quantizer>& all = models_[Candidate]->quantizers;
  const auto weight = std::ranges::find_if(all, [&](const Quantizer& each) {
    return each.kind == QuantizerKind::Weight && each.rounding_node == layer;
  });
  if (weight == all.end()) return;
  if (!replacements.weights.contains(layer)) {
    const double bits = weight->levels < 2 ? 8 : std::ceil(std::log2(weight->levels));
    change_weight(replacements, *weight, {.bits = static_cast<int>(bits)});
  }
  if (!replacements.weights.contains(layer)) fail("{} takes no other weights", node.name);
  replacements.weights[layer].smoothing = smoothing;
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
        ((is_static_kernel(node) || fixed_range_low(node)) && float_pairs.contains(owner_[id]))) {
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

FloatReach GraphEditor::reach_of(const std::set<std::size_t>& float_pairs) const {
  const auto is_weight = [&](const auto& entry) {
    return models_[Candidate]->quantizers[entry.second].kind == QuantizerKind::Weight;
  };
  return {*models_[Candidate], [&](NodeId id) { return float_pairs.contains(owner_[id]); },
          [&](NodeId id) {
            const auto [begin, end] = inside_.equal_range(owner_[id]);
            return owner_[id] != none && std::any_of(begin, end, is_weight);
          }};
}

// Adds substitutes for the pairs, and for what must go into float with them, which is added to
// `pairs`.
void GraphEditor::keep_in_float(Replacements& replacements, std::set<std::size_t>& pairs,
                                std::set<ValueId>& unpacked) const {
  const FloatReach reach = reach_of(pairs);
  for (const NodeId id : reach.followers()) {
    const Node& node = graph().nodes[id];
    // The other followers take floats as they are.
    if (owner_[id] != none && (is_static_kernel(node) || fixed_range_low(node))) {
      pairs.insert(owner_[id]);
    }
  }
  for (const std::size_t pair : pairs) {
    const NodeId last = matching_->pairs[pair].last_operators[Candidate];
    const Node& tail = graph().nodes[last];
    const bool takes_quantized = kernel_of_[last] == nullptr &&
                                 models_[Candidate]->model.uses_quantized_engine &&
                                 !tail.op.ends_with("_dynamic");
    Substitute& substitute = add_substitute(replacements, pair, true);
    const bool stays_float = substitute.packed && !feeds_int8_kernel(last, pairs);
    if (stays_float) substitute.packed.reset();
    if (stays_float || (!substitute.packed && takes_quantized)) {
      unpacked.insert(tail.results.begin(), tail.results.end());
    }
    // The next kernel's input gets a quantizer of its own, with 7 bits on x86.
    if (const auto low = fixed_range_low(tail);
        low && takes_quantized_tensor(graph(), tail) && feeds_int8_kernel(last, pairs)) {
      substitute.rounded = Grid{(1 - *low) / 127, *low < 0 ? 64.0 : 0.0, 0, 127};
    }
  }
  for (const std::size_t index : reach.quantizers_left_out(readers_)) {
    change_quantizer(replacements, index, {}, unpacked);
  }
}

std::set<std::size_t> GraphEditor::excluded_with(const std::set<std::size_t>& float_pairs) const {
  return exclusion_ ? exclusion_->with_neighbours(float_pairs) : float_pairs;
}

// As `keep_in_float`, by the rules of ONNX Runtime's quantizers.
void GraphEditor::exclude(Replacements& replacements, std::set<std::size_t>& pairs) const {
  pairs = excluded_with(pairs);
  for (const std::size_t pair : pairs) add_substitute(replacements, pair, false);
  std::set<ValueId> unpacked;
  for (const std::size_t index :
       exclusion_ ? exclusion_->quantizers_left_out(pairs) : std::vector<std::size_t>()) {
    const Quantizer& quantizer = models_[Candidate]->quantizers[index];
    if (quantizer.has_own_nodes()) {
      change_quantizer(replacements, index, {}, unpacked);
    } else if (const std::size_t pair = owner_[quantizer.rounding_node];
               pairs.contains(pair) &&
               matching_->pairs[pair].last_operators[Candidate] == quantizer.rounding_node) {
      replacements.substitutes.at(pair).packed.reset();
    }
  }
}

// A substitute that stands in for one quantizer inside a kernel keeps the kernel's other ones, so
// that none is charged with another's error. Where it cannot, they are all bypassed together.
void GraphEditor::keep_other_rounding(std::size_t pair, const ChangeSet& changes,
                                      Substitute& substitute) const {
  Substitute kept = substitute;
  bool can_keep = true;
  bool wants_rounding = false;
  for (auto [entry, end] = inside_.equal_range(pair); entry != end; ++entry) {
    const Quantizer& quantizer = models_[Candidate]->quantizers[entry->second];
    const auto change = changes.quantizers.find(entry->second);
    const bool is_changed = change != changes.quantizers.end();
    const bool stays = !is_changed || !change->second.is_bypass();
    if (rounds_kernel_input(quantizer)) {
      can_keep &= can_repeat(quantizer, matching_->pairs[pair]) &&
                  substitute.subgraph.entries().size() == 1;
      if (stays) kept.input_quantizer = &quantizer;
      kept.input_grid = is_changed ? grid_for(quantizer, change->second) : quantizer.grid;
    } else if (quantizer.kind == QuantizerKind::Weight) {
      kept.rounds_weight = stays;
      if (is_changed) kept.weight_bits = change->second.bits;
    } else {
      continue;
    }
    wants_rounding |= is_changed && stays;
  }
  if (!can_keep && wants_rounding) fail("its kernel takes no other weights or ranges");
  if (can_keep) substitute = std::move(kept);
}

GraphEditor::Replacements GraphEditor::replacements_for(const ChangeSet& changes) const {
  Replacements replacements;
  std::set<ValueId> unpacked;
  std::set<std::size_t> float_pairs = changes.float_pairs;
  if (!float_pairs.empty() && exclusion_) {
    exclude(replacements, float_pairs);
  } else if (!float_pairs.empty()) {
    keep_in_float(replacements, float_pairs, unpacked);
  }
  for (const auto& [index, rounding] : changes.quantizers) {
    change_quantizer(replacements, index, rounding, unpacked);
  }
  for (const auto& [index, rounding] : changes.quantizers) {
    if (rounding.smoothing.empty()) continue;
    smooth_readers(replacements, models_[Candidate]->quantizers[index], rounding.smoothing);
  }
  follow_unpacked(replacements, std::move(unpacked));
  for (auto& [pair, substitute] : replacements.substitutes) {
    if (!float_pairs.contains(pair)) keep_other_rounding(pair, changes, substitute);
  }
  return replacements;
}

}  // namespace twinlens
