#include "core/engine/float_layers.h"

#include <algorithm>
#include <map>

#include "core/engine/model_info.h"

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
      return stored_bytes(
          models[side]->model.state.at(models[side]->encodings.at(heads[side]).levels));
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

}  // namespace twinlens
