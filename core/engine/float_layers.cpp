#include "core/engine/float_layers.h"

#include <algorithm>
#include <map>

#include <span>
#include "core/base/module_path.h"
#include "core/engine/model_info.h"
#include "core/ops/float_reach.h"

namespace twinlens {

std::vector<FloatLayer> float_layers(const Models& models, const Matching& matching) {
  std::set<NodeId> rounded;
  for (const Quantizer& quantizer : models[Candidate]->quantizers) {
    rounded.insert(quantizer.rounding_node);
  }
  std::vector<FloatLayer> layers;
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

void describe_rest(Recipe& recipe, const std::vector<FloatLayer>& layers, const Models& models,
                   const Matching& matching) {
  const Graph& reference = models[Reference]->graph();
  const Graph& candidate = models[Candidate]->graph();
  const Readers readers = find_readers(candidate);
  std::set<NodeId> followers;
  std::vector<std::string>& quantized = recipe.quantized_modules.emplace();
  for (const FloatLayer& layer : layers) {
    if (std::ranges::count(recipe.float_modules, layer.module) == 0) {
      quantized.push_back(layer.module);
      continue;
    }
    for (const std::size_t pair : layer.pairs) {
      const std::vector<NodeId> found =
          fixed_range_readers(candidate, readers, matching.pairs[pair].last_operators[Candidate]);
      followers.insert(found.begin(), found.end());
    }
  }
  for (const SubgraphPair& pair : matching.pairs) {
    if (!followers.contains(pair.operators[0][Candidate])) continue;
    const NodeId id = pair.operators[0][Reference];
    const Node& node = reference.nodes[id];
    const auto earlier =
        std::ranges::count_if(std::span(reference.nodes).first(id), [&](const Node& other) {
          return other.module == node.module && other.info.canonical == node.info.canonical;
        });
    const bool is_whole_module =
        !node.module.empty() && std::ranges::none_of(reference.nodes, [&](const Node& other) {
          return &other != &node && other.role == Role::Operator &&
                 other.info.canonical != node.info.canonical &&
                 is_in_module(other.module, node.module);
        });
    recipe.float_operators.push_back(
        {node.module,
         is_whole_module ? "" : node.info.canonical.substr(node.info.canonical.rfind(':') + 1),
         static_cast<std::size_t>(earlier)});
  }
}

}  // namespace twinlens
