#include "core/results/structure.h"

#include <algorithm>
#include <set>

namespace twinlens {

std::vector<std::size_t> pairs_by_node(const ModelInfo& model, const Structure& structure,
                                       Side side) {
  std::vector<std::size_t> pairs(model.nodes.size(), none);
  for (std::size_t pair = 0; pair < structure.pairs.size(); ++pair) {
    for (const std::size_t node : structure.pairs[pair].nodes[side]) pairs[node] = pair;
  }
  return pairs;
}

std::size_t count_differences(const Structure& structure) {
  const auto same = static_cast<std::size_t>(
      std::ranges::count(structure.pairs, DiffStatus::Same, &Pair::status));
  return structure.pairs.size() - same + structure.unmatched[Reference].size() +
         structure.unmatched[Candidate].size() + structure.rewired_outputs.size() +
         structure.interface_differences.size();
}

std::vector<const Pair*> layers_behind(const Structure& structure, std::size_t quantizer) {
  const ModelInfo& model = structure.model;
  const QuantizerInfo& info = model.quantizers.at(quantizer);
  // A static kernel in float still rounds its result for the kernels that read it.
  if (info.kind == QuantizerKind::Kernel && !info.is_dynamic) return {};
  const auto is_own = [&](std::size_t node) { return std::ranges::count(info.nodes, node) > 0; };
  const auto is_behind = [&](const Sides<std::size_t>& row) {
    if (row[Candidate] == none) return false;
    return info.has_own_nodes()
               ? std::ranges::any_of(model.nodes[row[Candidate]].inputs, is_own, &PortInfo::node)
               : is_own(row[Candidate]);
  };
  std::vector<const Pair*> layers;
  for (const Pair& pair : structure.pairs) {
    const std::size_t main = pair.main_node(Candidate);
    if (std::ranges::any_of(pair.operators, is_behind) && main != none &&
        !model.nodes[main].weights.empty()) {
      layers.push_back(&pair);
    }
  }
  return layers;
}

Sides<std::vector<std::size_t>> unmatched_before(const ModelInfo& reference,
                                                 const Structure& structure, std::size_t pair) {
  Sides<std::vector<std::size_t>> found;
  for (const Side side : both_sides) {
    const ModelInfo& model = side == Reference ? reference : structure.model;
    const std::set<std::size_t> unmatched(structure.unmatched[side].begin(),
                                          structure.unmatched[side].end());
    std::set<std::size_t> seen;
    for (std::vector<std::size_t> open = structure.pairs[pair].nodes[side]; !open.empty();) {
      const NodeInfo& node = model.nodes[open.back()];
      open.pop_back();
      for (const PortInfo& input : node.inputs) {
        if (unmatched.contains(input.node) && seen.insert(input.node).second) {
          open.push_back(input.node);
        }
      }
    }
    std::ranges::copy_if(seen, std::back_inserter(found[side]), [&](std::size_t id) {
      return model.nodes[id].kind == NodeKind::Operator;
    });
  }
  return found;
}

}  // namespace twinlens
