#include "core/graph/outputs.h"

#include <algorithm>
#include <map>

namespace twinlens {

void align_outputs(const Graph& reference, Graph& candidate) {
  const std::vector<ValueId> values = candidate.outputs;
  const std::vector<OutputSlot> slots = candidate.output_slots;
  std::map<std::string_view, std::size_t> named;
  for (std::size_t at = 0; at < slots.size(); ++at) {
    if (!slots[at].name.empty()) named.emplace(slots[at].name, at);
  }
  std::vector<std::size_t> sources(slots.size(), none);
  std::vector<bool> is_placed(slots.size());
  for (std::size_t at = 0; at < std::min(slots.size(), reference.outputs.size()); ++at) {
    const auto namesake = named.extract(reference.output_slots[at].name);
    // The tensors must stay before the numbers.
    if (namesake && slots[namesake.mapped()].is_number == slots[at].is_number) {
      is_placed[sources[at] = namesake.mapped()] = true;
    }
  }
  for (std::size_t at = 0, next = 0; at < slots.size(); ++at) {
    for (; sources[at] == none; ++next) {
      if (!is_placed[next]) sources[at] = next;
    }
    candidate.outputs[at] = values[sources[at]];
    candidate.output_slots[at] = slots[sources[at]];
  }
}

bool outputs_correspond(const Graph& reference, const Graph& candidate, std::size_t index) {
  if (index >= std::min(reference.outputs.size(), candidate.outputs.size())) return false;
  const OutputSlot& ours = reference.output_slots[index];
  if (!ours.name.empty() && ours.name == candidate.output_slots[index].name) return true;
  return reference.count_tensor_outputs() == candidate.count_tensor_outputs() &&
         (!ours.is_number || reference.outputs.size() == candidate.outputs.size());
}

}  // namespace twinlens
