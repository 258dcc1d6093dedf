#include "core/analysis/device.h"

#include <algorithm>

namespace twinlens {

std::vector<bool> shown_values(const Graph& graph, const Device& device) {
  std::vector<bool> is_shown(graph.values.size());
  for (const ValueId id : graph.outputs) is_shown[id] = graph.values[id].is_constant;
  for (const ValueId id : device.values) is_shown[id] = true;
  for (const Node& node : graph.nodes) {
    const bool adds_nothing = node.info.trait == Trait::Dequantizes ||
                              node.info.trait == Trait::Unwraps || node.info.only_moves_data();
    const std::vector<ValueId> operands = node.operands();
    if (node.is_input() || (adds_nothing && node.earlier_writers.empty() && !operands.empty() &&
                            is_shown[operands[0]])) {
      for (const ValueId id : node.results) is_shown[id] = true;
    }
  }
  return is_shown;
}

}  // namespace twinlens
