#include "core/graph/model.h"

#include <algorithm>

namespace twinlens {

std::string InputSlot::name() const {
  std::string text;
  for (const std::string& key : path) text += text.empty() ? key : '[' + key + ']';
  return text;
}

ValueId Model::add_stored(Value value, StoredTensor tensor) {
  if (tensor.dtype != DType::Unknown) {
    value.type = {.dtype = tensor.dtype};
    for (const std::int64_t size : tensor.sizes) value.type->shape.push_back({size});
  }
  const ValueId id = graph.add_value(std::move(value));
  state.emplace(id, std::move(tensor));
  return id;
}

std::vector<std::size_t> corresponding_inputs(const Graph& from, const Graph& to) {
  std::vector<std::size_t> by_name;
  std::vector<std::size_t> by_position;
  for (const ValueId input : to.inputs) {
    const auto found = std::ranges::find_if(
        from.inputs, [&](ValueId id) { return from.values[id].name == to.values[input].name; });
    if (found != from.inputs.end()) {
      by_name.push_back(static_cast<std::size_t>(found - from.inputs.begin()));
    }
    by_position.push_back(by_position.size() < from.inputs.size() ? by_position.size() : none);
  }
  return by_name.size() == to.inputs.size() ? by_name : by_position;
}

}  // namespace twinlens
