#include "core/engine/float_layers.h"

#include <algorithm>
#include <map>

#include <numeric>
#include "core/analysis/sweep.h"
#include "core/base/module_path.h"
#include "core/engine/model_info.h"

namespace twinlens {

namespace {

// "add" for aten::add and aten::add_.
std::string function_of(const Node& node) {
  const std::string name = node.bare_op();
  return name.ends_with('_') ? name.substr(0, name.size() - 1) : name;
}

FloatOperator as_fx_names_it(const Graph& graph, NodeId id) {
  const Node& node = graph.nodes[id];
  FloatOperator named{node.module, function_of(node)};
  bool is_whole_module = !node.module.empty();
  for (const Node& other : graph.nodes) {
    if (other.role != Role::Operator || !is_in_module(other.module, node.module)) continue;
    const bool is_alike = other.module == node.module && function_of(other) == named.function;
    is_whole_module &= is_alike;
    if (is_alike && &other < &node) ++named.index;
  }
  return is_whole_module ? FloatOperator{node.module} : named;
}

std::uint64_t weight_bytes(const SubgraphPair& pair, Side side, const PreparedModel& model) {
  std::uint64_t bytes = 0;
  for (const NodeId id : pair.nodes[side]) {
    const auto encoding = model.encodings.find(id);
    if (encoding != model.encodings.end()) bytes += packed_bytes(model.model, encoding->second);
  }
  return bytes;
}

std::vector<LayerStep> onnx_layers(const Models& models, const Matching& matching,
                                   const Structure& structure, const std::set<NodeId>& rounded) {
  std::vector<LayerStep> layers;
  for (std::size_t at = 0; at < matching.pairs.size(); ++at) {
    const SubgraphPair& pair = matching.pairs[at];
    const std::uint64_t ours = weight_bytes(pair, Reference, *models[Reference]);
    const std::uint64_t theirs = weight_bytes(pair, Candidate, *models[Candidate]);
    const bool is_rounded =
        std::ranges::any_of(pair.nodes[Candidate], [&](NodeId id) { return rounded.contains(id); });
    const bool only_moves =
        keeps_values(models[Candidate]->graph().nodes[pair.operators[0][Candidate]]) &&
        pair.metatype != Metatype::Concatenation;
    if (pair.entries && pair.metatype != Metatype::Input && !only_moves &&
        (is_rounded || ours > theirs)) {
      layers.push_back({structure.pairs[at].name, {at}, ours - std::min(ours, theirs)});
    }
  }
  return layers;
}

// The name that a quantized node had in the float file.
std::string before_quantization(const std::string& name) {
  for (const std::string_view suffix : {"_MatMul_quant", "_quant", "_Q4", "_Q8"}) {
    if (name.ends_with(suffix)) return name.substr(0, name.size() - suffix.size());
  }
  return name;
}

// The float file's nodes. Where the reference is not that file, the candidate's stand for them.
std::vector<std::string> nodes_to_exclude(const std::set<std::size_t>& float_pairs,
                                          const Models& models, const Matching& matching) {
  const Side side =
      models[Reference]->model.is_onnx && !matching.is_respelled ? Reference : Candidate;
  std::vector<std::string> names;
  for (const std::size_t pair : excluded_pairs(float_pairs, models, matching)) {
    for (const NodeId id : matching.pairs[pair].nodes[side]) {
      const Node& node = models[side]->graph().nodes[id];
      if (node.role != Role::Operator) continue;
      names.push_back(side == Reference ? node.name : before_quantization(node.name));
      // The dynamic quantizer first turns each Gemm into a MatMul of this name.
      if (node.op == "onnx::Gemm" || node.name.ends_with("_MatMul_quant")) {
        names.push_back(names.back() + "_MatMul");
      }
    }
  }
  return names;
}

// The pairs of the operators that read a quantizer's own nodes.
std::set<std::size_t> pairs_reading(const QuantizerInfo& quantizer, const ModelInfo& model,
                                    const std::multimap<std::size_t, std::size_t>& readers,
                                    const std::vector<std::size_t>& pair_of) {
  std::set<std::size_t> pairs;
  if (!quantizer.has_own_nodes()) return pairs;
  for (const std::size_t node : quantizer.nodes) {
    for (auto [reader, end] = readers.equal_range(node); reader != end; ++reader) {
      if (model.nodes[reader->second].kind == NodeKind::Operator) {
        pairs.insert(pair_of[reader->second]);
      }
    }
  }
  return pairs;
}

}  // namespace

std::vector<LayerStep> float_layers(const Models& models, const Matching& matching,
                                    const Structure& structure) {
  std::set<NodeId> rounded;
  for (const Quantizer& quantizer : models[Candidate]->quantizers) {
    rounded.insert(quantizer.rounding_node);
  }
  if (models[Candidate]->model.is_onnx) return onnx_layers(models, matching, structure, rounded);
  std::vector<LayerStep> layers;
  std::map<std::string, std::size_t> index;
  for (std::size_t at = 0; at < matching.pairs.size(); ++at) {
    const SubgraphPair& pair = matching.pairs[at];
    const Sides<NodeId>& heads = pair.operators[0];
    const std::string& module = models[Reference]->graph().nodes[heads[Reference]].module;
    if (module.empty() || !pair.entries ||
        !models[Reference]->fingerprints.contains(heads[Reference]) ||
        !models[Candidate]->encodings.contains(heads[Candidate])) {
      continue;
    }
    const auto bytes = [&](Side side) {
      return packed_bytes(models[side]->model, models[side]->encodings.at(heads[side]));
    };
    if (bytes(Reference) <= bytes(Candidate) && !rounded.contains(heads[Candidate])) continue;
    const auto [entry, is_new] = index.try_emplace(module, layers.size());
    if (is_new) {
      layers.push_back(
          {module, {}, bytes(Reference) - std::min(bytes(Reference), bytes(Candidate))});
    }
    layers[entry->second].pairs.insert(at);
  }
  return layers;
}

void add_raising_steps(std::vector<LayerStep>& steps, const Models& models,
                       const Matching& matching, const Structure& structure) {
  const ModelInfo& model = structure.model;
  const std::vector<std::size_t> pair_of = pairs_by_node(model, structure, Candidate);
  std::map<std::size_t, std::size_t> narrow_weights;  // By pair.
  for (std::size_t at = 0; at < model.quantizers.size(); ++at) {
    const QuantizerInfo& quantizer = model.quantizers[at];
    if (quantizer.is_weight() && quantizer.bits().value_or(8) < 8) {
      narrow_weights[pair_of[quantizer.nodes[0]]] = at;
    }
  }
  for (LayerStep step : std::vector(steps)) {
    for (const std::size_t pair : step.pairs) {
      if (narrow_weights.contains(pair)) step.raised.insert(narrow_weights.at(pair));
    }
    const SubgraphPair& pair = matching.pairs[*step.pairs.begin()];
    const auto weight = models[Reference]->fingerprints.find(pair.operators[0][Reference]);
    if (step.raised.empty() || weight == models[Reference]->fingerprints.end()) continue;
    const std::vector<std::int64_t>& shape = weight->second.shape;
    const auto bytes =
        std::accumulate(shape.begin(), shape.end(), std::uint64_t{1}, std::multiplies());
    step.extra_bytes =
        std::min(step.extra_bytes,
                 bytes - std::min(bytes, weight_bytes(pair, Candidate, *models[Candidate])));
    steps.push_back(std::move(step));
  }
}

// A quantizer with nodes of its own counts in equal parts for the steps whose layers read it, or
// else for the one that it belongs to.
void add_estimates(std::vector<LayerStep>& steps, std::span<const std::optional<double>> shares,
                   const Structure& structure) {
  constexpr double left_at_8_bits = 0.02;
  const ModelInfo& model = structure.model;
  const std::vector<std::size_t> pair_of = pairs_by_node(model, structure, Candidate);
  std::map<std::size_t, LayerStep*> step_of;  // By pair.
  for (LayerStep& step : steps) {
    step.estimated_share = 0;
    for (const std::size_t at : step.raised) {
      step.estimated_share =
          step.estimated_share.value_or(0) + ((1 - left_at_8_bits) * shares[at].value_or(0));
    }
    for (const std::size_t pair : step.raised.empty() ? step.pairs : std::set<std::size_t>()) {
      step_of[pair] = &step;
    }
  }
  std::multimap<std::size_t, std::size_t> readers;
  for (std::size_t id = 0; id < model.nodes.size(); ++id) {
    for (const PortInfo& input : model.nodes[id].inputs) readers.emplace(input.node, id);
  }
  for (std::size_t at = 0; at < shares.size(); ++at) {
    const QuantizerInfo& quantizer = model.quantizers[at];
    std::set<std::size_t> pairs = pairs_reading(quantizer, model, readers, pair_of);
    std::erase_if(pairs, [&](std::size_t pair) { return !step_of.contains(pair); });
    if (pairs.empty() && step_of.contains(pair_of[quantizer.nodes[0]])) {
      pairs = {pair_of[quantizer.nodes[0]]};
    }
    for (const std::size_t pair : pairs) {
      std::optional<double>& share = step_of.at(pair)->estimated_share;
      share = share.value_or(0) + (shares[at].value_or(0) / static_cast<double>(pairs.size()));
    }
  }
}

void describe_rest(Recipe& recipe, const std::vector<LayerStep>& steps, const Models& models,
                   const Matching& matching, const Structure& structure) {
  const ChangeSet changes = recipe_changes(recipe, steps);
  const std::set<std::size_t>& float_pairs = changes.float_pairs;
  for (const auto& [at, rounding] : changes.quantizers) {
    recipe.eight_bit_quantizers.push_back(structure.model.quantizers[at].name);
  }
  std::set<std::size_t> raised_pairs;
  std::vector<std::string>& quantized = recipe.quantized_modules.emplace();
  for (const LayerStep& step : steps) {
    if (std::ranges::count(recipe.eight_bit_modules, step.module) > 0) {
      raised_pairs.insert(step.pairs.begin(), step.pairs.end());
    } else if (step.raised.empty() && !float_pairs.contains(*step.pairs.begin())) {
      quantized.push_back(step.module);
    }
  }
  if (models[Candidate]->model.is_onnx) {
    recipe.quantized_modules.reset();
    recipe.eight_bit_nodes = nodes_to_exclude(raised_pairs, models, matching);
    raised_pairs.insert(float_pairs.begin(), float_pairs.end());
    recipe.nodes_to_exclude = nodes_to_exclude(raised_pairs, models, matching);
    return;
  }
  const std::vector<NodeId> followers = float_followers(float_pairs, models, matching);
  for (const SubgraphPair& pair : matching.pairs) {
    if (!std::ranges::binary_search(followers, pair.operators[0][Candidate])) continue;
    for (const Sides<NodeId>& row : pair.operators) {
      if (row[Reference] != none) {
        recipe.float_operators.push_back(
            as_fx_names_it(models[Reference]->graph(), row[Reference]));
      }
    }
  }
}

}  // namespace twinlens
