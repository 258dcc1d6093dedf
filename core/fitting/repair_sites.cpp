#include "core/fitting/repair_sites.h"

#include <algorithm>

#include "core/analysis/weight_comparison.h"
#include "core/fitting/weight_rounding.h"
#include "core/ops/arguments.h"

namespace twinlens {
namespace {

// For the candidate's tensors, the reference's that hold the same quantity.
std::unordered_map<ValueId, ValueId> counterparts_in(const Models& models,
                                                     const Matching& matching) {
  std::unordered_map<ValueId, ValueId> known;
  for (const SubgraphPair& pair : matching.pairs) {
    for (const Sides<ValueId>& result : pair.results) known[result[Candidate]] = result[Reference];
  }
  for (const SubgraphPair& pair : matching.pairs) {
    if (pair.is_rescaled || pair.scalers != Sides<NodeId>{none, none}) continue;
    for (const SubgraphPair::Entry& entry :
         pair.entries.value_or(std::vector<SubgraphPair::Entry>())) {
      known.emplace(entry.candidate, entry.reference);
    }
    for (const Sides<NodeId>& both : pair.operators) {
      if (both[Reference] == none || both[Candidate] == none || pair.unfolded_side) continue;
      const Node& ours = models[Reference]->graph().nodes[both[Reference]];
      const Node& theirs = models[Candidate]->graph().nodes[both[Candidate]];
      if (ours.op == theirs.op && !ours.results.empty() && !theirs.results.empty()) {
        known.emplace(theirs.results[0], ours.results[0]);
      }
    }
  }
  return known;
}

ValueId first_activation(const Graph& graph, const Node& node) {
  for (const ValueId id : node.operands()) {
    if (!graph.values[id].is_constant && !graph.values[id].is_stored() && graph.values[id].type) {
      return id;
    }
  }
  return none;
}

// Back ends that need symmetric activations get them throughout.
bool has_symmetric_activations(const std::vector<Quantizer>& quantizers) {
  return std::ranges::all_of(quantizers, [](const Quantizer& each) {
    return is_stored(each.kind) || !each.grid ||
           each.grid->zero_point ==
               std::ceil((each.grid->lowest_level + each.grid->highest_level) / 2);
  });
}

}  // namespace

RepairSites::RepairSites(const Models& both, const Matching& matching,
                         const ModelWriter& file_writer)
    : models(both),
      writer(file_writer),
      constants_{Interpreter(both[Reference]->model, {}, 0),
                 Interpreter(both[Candidate]->model, {}, 0)} {
  std::vector<const SubgraphPair*> pair_of(graph_.nodes.size());
  for (const SubgraphPair& pair : matching.pairs) {
    for (const NodeId id : pair.nodes[Candidate]) pair_of[id] = &pair;
  }
  const std::vector<Quantizer>& quantizers = models[Candidate]->quantizers;
  for (std::size_t at = 0; at < quantizers.size(); ++at) {
    const SubgraphPair* pair = pair_of[quantizers[at].rounding_node];
    if (quantizers[at].kind == QuantizerKind::Weight && pair != nullptr) add_layer(at, *pair);
  }
  const std::unordered_map<ValueId, ValueId> counterparts = counterparts_in(models, matching);
  const bool is_symmetric = has_symmetric_activations(quantizers);
  for (std::size_t at = 0; at < quantizers.size(); ++at) {
    const Quantizer& each = quantizers[at];
    if (is_stored(each.kind) || each.input == none || (!each.is_dynamic && !each.grid) ||
        !writer.can_change(each)) {
      continue;
    }
    std::vector<ValueId> own = each.outputs;
    own.insert(own.end(), {each.rounded, each.input});
    const auto known =
        std::ranges::find_if(own, [&](ValueId id) { return counterparts.contains(id); });
    if (known == own.end()) continue;
    add_activation(at, counterparts.at(*known), pair_of[each.rounding_node]);
    activations[at].family.is_symmetric = is_symmetric && !each.is_dynamic;
  }
  find_units();
}

void RepairSites::add_layer(std::size_t index, const SubgraphPair& pair) {
  const NodeId layer = quantizer(index).rounding_node;
  const Graph& reference = models[Reference]->graph();
  const Node& node = reference.nodes[pair.operators[0][Reference]];
  const std::optional<WeightOperand> operand = main_weight(reference, node);
  const auto is_layer = [&](NodeId reader) {
    return main_weight(graph_, graph_.nodes[reader]).has_value();
  };
  if (pair.operators[0][Candidate] != layer || !operand || operand->is_packed ||
      operand->transposed_groups > 1 || pair.metatype == Metatype::Recurrent ||
      pair.scalers != Sides<NodeId>{none, none} || pair.unfolded_side == Candidate ||
      pair.joined_layers[Reference].size() > 1 || pair.joined_layers[Candidate].size() > 1 ||
      std::ranges::count_if(readers_[quantizer(index).outputs[0]], is_layer) > 1 ||
      first_activation(reference, node) == none) {
    return;
  }
  const std::optional<WeightFormat> format = writer.format_of(quantizer(index));
  const at::Tensor ours =
      effective_weight(pair, Reference, *models[Reference], constants_[Reference]);
  const at::Tensor theirs =
      format ? effective_weight(pair, Candidate, *models[Candidate], constants_[Candidate])
             : at::Tensor();
  if (!format || !ours.defined() || !theirs.defined() || ours.sizes() != theirs.sizes() ||
      ours.numel() == 0 || !ours.sum().isfinite().is_nonzero()) {
    return;
  }
  LayerSite& site = layers[layer] = {index, &pair, *format, pair.operators[0][Reference],
                                     first_activation(reference, node)};
  if (pair.metatype == Metatype::Convolution && operand->transposed_groups == 0) {
    site.axis = 1;
    site.groups = static_cast<std::int64_t>(node.number("groups", 1));
  } else if ((pair.metatype == Metatype::Linear || pair.metatype == Metatype::Matmul) &&
             ours.dim() == 2) {
    site.axis = -1;
  }
  site.format.has_bias &= site.axis && actual_bias(layer, {}).numel() == ours.size(0);
}

void RepairSites::add_activation(std::size_t index, ValueId reference, const SubgraphPair* pair) {
  const Quantizer& own = quantizer(index);
  ActivationSite& site =
      activations[index] = {.reference = reference, .producer = sole_producer(own)};
  const auto [lowest, highest] = own.limits.value_or(std::pair(0.0, 255.0));
  site.family.levels = own.grid.value_or(Grid{1, 0, lowest, highest});
  if (pair != nullptr && pair->activation_in_range != none &&
      graph_.values[own.input].producer == pair->last_operators[Candidate]) {
    if (const auto bounds =
            clamp_bounds(models[Reference]->graph().nodes[pair->activation_in_range])) {
      site.family.bounds = {bounds->first, bounds->second};
    }
  }
  const std::vector<NodeId> in_float =
      site.family.bounds ? std::vector<NodeId>() : writer.float_readers(own);
  for (const ValueId output : own.outputs.empty() ? std::vector{own.rounded} : own.outputs) {
    if (std::ranges::count(graph_.outputs, output) > 0) ++site.bound_readers;
    for (const NodeId reader : readers_[output]) {
      const Role role = graph_.nodes[reader].role;
      if (role == Role::Dead || role == Role::Assertion || role == Role::ShapeArithmetic) continue;
      site.feeds_a_weight |= main_weight(graph_, graph_.nodes[reader]).has_value();
      const auto layer = layers.find(reader);
      if (layer == layers.end() || !layer->second.axis) {
        ++(std::ranges::count(in_float, reader) > 0 ? site.float_readers : site.bound_readers);
        continue;
      }
      layer->second.input_quantizer = index;
      site.layers.push_back(reader);
    }
  }
}

NodeId RepairSites::sole_producer(const Quantizer& quantizer) const {
  const auto computes = [&](NodeId reader) {
    const Node& node = graph_.nodes[reader];
    return node.role != Role::Assertion && node.info.trait != Trait::ChoosesScale;
  };
  for (ValueId id = quantizer.input; graph_.values[id].producer != none;) {
    if (std::ranges::count_if(readers_[id], computes) != 1 ||
        std::ranges::count(graph_.outputs, id) > 0) {
      break;
    }
    const NodeId producer = graph_.values[id].producer;
    const Node& node = graph_.nodes[producer];
    if (layers.contains(producer) && node.info.fused.empty()) return producer;
    if (node.info.canonical != "aten::relu") break;
    id = node.operands().at(0);
  }
  return none;
}

void RepairSites::find_units() {
  std::map<std::size_t, std::vector<std::size_t>> by_group;
  for (std::size_t at = 0; at < models[Candidate]->quantizers.size(); ++at) {
    by_group[quantizer(at).group == none ? at : quantizer(at).group].push_back(at);
  }
  for (auto& [first, members] : by_group) {
    if (std::ranges::all_of(members, [&](std::size_t at) { return activations.contains(at); })) {
      units.push_back(std::move(members));
    }
  }
}

NewQuantizer RepairSites::state_of(std::size_t index, const ModelEdits& plan) const {
  const auto found = plan.quantizers.find(index);
  return found != plan.quantizers.end()
             ? found->second
             : NewQuantizer{.grid = quantizer(index).grid,
                            .bounds = activations.at(index).family.bounds};
}

std::optional<WeightFormat> RepairSites::format_of(NodeId layer, const ModelEdits& plan) const {
  const auto found = plan.weights.find(layer);
  if (found == plan.weights.end()) return layers.at(layer).format;
  return found->second.is_float() ? std::nullopt : std::optional(found->second.format);
}

at::Tensor RepairSites::reference_weight(NodeId layer) {
  return effective_weight(*layers.at(layer).pair, Reference, *models[Reference],
                          constants_[Reference])
      .to(at::kFloat)
      .contiguous();
}

at::Tensor RepairSites::reference_bias(NodeId layer) {
  const at::Tensor bias =
      effective_bias(*layers.at(layer).pair, *models[Reference], constants_[Reference]);
  const at::Tensor own = actual_bias(layer, {});
  return bias.defined() && bias.numel() == own.numel() ? bias.to(at::kFloat).flatten() : own;
}

at::Tensor RepairSites::input_factors(NodeId layer, const ModelEdits& plan) const {
  const auto found = plan.quantizers.find(layers.at(layer).input_quantizer);
  return found == plan.quantizers.end() || !found->second.factors.defined()
             ? at::Tensor()
             : found->second.factors.flatten();
}

at::Tensor RepairSites::ideal_weight(NodeId layer, const ModelEdits& plan) {
  const at::Tensor weight = reference_weight(layer);
  const at::Tensor factors = input_factors(layer, plan);
  return factors.defined() ? weight.div(over_inputs(factors, weight, layers.at(layer).groups))
                           : weight;
}

at::Tensor RepairSites::actual_weight(NodeId layer, const ModelEdits& plan) {
  const auto found = plan.weights.find(layer);
  if (found == plan.weights.end()) {
    return effective_weight(*layers.at(layer).pair, Candidate, *models[Candidate],
                            constants_[Candidate])
        .to(at::kFloat);
  }
  const at::Tensor weight = found->second.dequantized();
  const at::Tensor factors = input_factors(layer, plan);
  return factors.defined() ? weight.mul(over_inputs(factors, weight, layers.at(layer).groups))
                           : weight;
}

at::Tensor RepairSites::actual_bias(NodeId layer, const ModelEdits& plan) {
  if (const auto found = plan.biases.find(layer); found != plan.biases.end()) return found->second;
  const ValueId id = graph_.nodes[layer].operand("bias");
  const at::Tensor bias = id == none ? at::Tensor() : constants_[Candidate].tensor(id);
  return bias.defined() ? bias.to(at::kFloat).flatten() : bias;
}

bool RepairSites::can_fold(std::size_t index, const ModelEdits& plan) const {
  const ActivationSite& site = activations.at(index);
  if (site.producer == none || !site.feeds_only_layers()) return false;
  const LayerSite& producer = layers.at(site.producer);
  const std::optional<WeightFormat> format = format_of(site.producer, plan);
  const Node& node = graph_.nodes[site.producer];
  return producer.axis == layers.at(site.layers[0]).axis && (!format || !format->is_per_tensor) &&
         (producer.format.has_bias ||
          (layer_bias(graph_, node) == none && node.operand("bias") == none));
}

ModelEdits RepairSites::folded(ModelEdits plan) {
  const ModelEdits unfolded = plan;
  for (auto& [index, edit] : plan.quantizers) {
    if (!edit.factors.defined() || !can_fold(index, unfolded)) continue;
    const at::Tensor factors = std::exchange(edit.factors, {}).flatten();
    const NodeId layer = activations.at(index).producer;
    if (!plan.weights.contains(layer)) {
      plan.weights[layer] = rounded_weight(ideal_weight(layer, unfolded), layers.at(layer).format);
    }
    NewWeight& weight = plan.weights[layer];
    at::Tensor& scaled = weight.is_float() ? weight.floats : weight.scales;
    scaled = scaled.mul(over_outputs(factors, scaled));
    if (layers.at(layer).format.has_bias) {
      plan.biases[layer] = actual_bias(layer, unfolded).mul(factors);
    }
  }
  return plan;
}

void RepairSites::make_room_for_biases(ModelEdits& plan) {
  for (const auto& [layer, site] : layers) {
    if (!site.format.has_bias || (!plan.weights.contains(layer) && !plan.biases.contains(layer) &&
                                  !plan.quantizers.contains(site.input_quantizer))) {
      continue;
    }
    const at::Tensor scale = writer.scale_of_sums(layer, plan);
    if (!scale.defined()) continue;
    const at::Tensor least = actual_bias(layer, plan).abs().div(largest_bias_level / 2);
    if (least.le(scale).all().is_nonzero()) continue;
    if (!plan.weights.contains(layer)) {
      plan.weights[layer] = rounded_weight(ideal_weight(layer, plan), site.format);
    }
    plan.weights[layer].coarsen(least.div(writer.scale_of_sums(layer, plan)).clamp_min(1));
  }
}

}  // namespace twinlens
