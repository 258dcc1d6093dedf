#include "core/graph/model.h"

#include <algorithm>
#include <array>
#include <bit>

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

void Model::add_output(const Argument& returned, std::string name) {
  if (const ValueId id = returned.value(); id != none) {
    graph.add_output(id, std::move(name), !graph.values[id].type);
    return;
  }
  const auto add_literal = [&](auto number, DType dtype) {
    const auto bytes = std::bit_cast<std::array<char, sizeof(number)>>(number);
    const ValueId id =
        add_stored({.name = "number", .kind = ValueKind::Constant},
                   {.dtype = dtype, .storage = Bytes::holding({bytes.begin(), bytes.end()})});
    graph.add_output(id, std::move(name), true);
  };
  if (const auto* flag = returned.get<bool>()) add_literal(*flag, DType::Bool);
  if (const auto* whole = returned.get<std::int64_t>()) add_literal(*whole, DType::Int64);
  if (const auto* real = returned.get<double>()) add_literal(*real, DType::Float64);
}

std::optional<std::variant<std::int64_t, double>> Model::wrapped_number(ValueId value) const {
  if (value == none || !graph.values[value].stored_name.starts_with("constant")) {
    return std::nullopt;
  }
  const StoredTensor& tensor = state.at(value);
  std::array<char, sizeof(double)> bytes{};
  if (!tensor.sizes.empty() || tensor.offset != 0 || tensor.storage.view.size() != bytes.size()) {
    return std::nullopt;
  }
  std::ranges::copy(tensor.storage.view, bytes.begin());
  if (tensor.dtype == DType::Float64) return std::bit_cast<double>(bytes);
  if (tensor.dtype == DType::Int64) return std::bit_cast<std::int64_t>(bytes);
  return std::nullopt;
}

}  // namespace twinlens
