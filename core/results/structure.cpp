#include "core/results/structure.h"

#include <algorithm>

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
         structure.unmatched[Candidate].size() + structure.rewired_outputs.size();
}

}  // namespace twinlens
