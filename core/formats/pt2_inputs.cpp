#include "core/formats/pt2_inputs.h"

#include <fmt/format.h>
#include <algorithm>
#include <numeric>

namespace twinlens::pt2 {
namespace {

using Integers = std::vector<std::int64_t>;

// The keys of a dict, or the fields of a dataclass, in a pytree spec. Its `context` holds them as a
// JSON list. Empty if the context is not a list.
std::vector<std::string> keys_of(Json spec) {
  std::vector<std::string> keys;
  simdjson::dom::parser parser;
  std::string_view context;
  simdjson::dom::array list;
  if (spec["context"].get(context) != simdjson::SUCCESS ||
      parser.parse(context.data(), context.size()).get(list) != simdjson::SUCCESS) {
    return keys;
  }
  // A dataclass lists the fields that it passes on, and then those that are None.
  if (list.size() == 2 && list.at(0).is_array() && text(spec["type"]) != "builtins.dict") {
    list = list.at(0);
  }
  for (const Json key : list) keys.push_back(key.is_string() ? text(key) : simdjson::minify(key));
  return keys;
}

// The fields of a named tuple in a pytree spec, which the module lists by the tuple's type. Empty
// for any other spec, and in files that do not record them.
std::vector<std::string> fields_of(Json spec, Json module) {
  std::vector<std::string> fields;
  std::string_view type;
  simdjson::dom::array names;
  if (spec["context"].get(type) == simdjson::SUCCESS &&
      module["treespec_namedtuple_fields"][type]["field_names"].get(names) == simdjson::SUCCESS) {
    for (const Json name : names) fields.push_back(text(name));
  }
  return fields;
}

// Appends a slot for each leaf of the pytree `spec`. Their paths extend the path of `parent`.
void add_slots(Json spec, Json module, const InputSlot& parent, std::vector<InputSlot>& slots) {
  if (spec["type"].is_null()) slots.push_back(parent);
  const std::vector<std::string> fields = fields_of(spec, module);
  const std::vector<std::string> keys = fields.empty() ? keys_of(spec) : fields;
  std::size_t index = 0;
  for (const Json child : spec["children_spec"]) {
    InputSlot slot = parent;
    if (!fields.empty() && slot.index_path.empty()) slot.index_path = slot.path;
    slot.path.push_back(index < keys.size() ? keys[index] : std::to_string(index));
    if (!slot.index_path.empty()) {
      slot.index_path.push_back(fields.empty() ? slot.path.back() : std::to_string(index));
    }
    add_slots(child, module, slot, slots);
    ++index;
  }
}

// Appends the name of each leaf of the pytree `spec`, as `OutputSlot::name` defines it.
void add_names(Json spec, Json module, const std::string& path, bool has_key,
               std::vector<std::string>& names) {
  if (spec["type"].is_null()) names.push_back(has_key ? path : "");
  std::vector<std::string> keys = fields_of(spec, module);
  if (keys.empty()) keys = keys_of(spec);
  std::size_t index = 0;
  for (const Json child : spec["children_spec"]) {
    const std::string step = index < keys.size() ? keys[index] : std::to_string(index);
    add_names(child, module, path.empty() ? step : fmt::format("{}.{}", path, step),
              has_key || !keys.empty(), names);
    ++index;
  }
}

// The sizes or strides that the example input had. Empty if the file lacks one of them.
Integers example_values(simdjson::simdjson_result<Json> list) {
  Integers values;
  if (!list.is_array()) return values;
  for (const Json item : list) {
    std::int64_t value = 0;
    if (item["as_int"].get(value) != simdjson::SUCCESS &&
        item["as_expr"]["hint"]["as_int"].get(value) != simdjson::SUCCESS) {
      return {};
    }
    values.push_back(value);
  }
  return values;
}

// A tensor's axes, from the longest stride to the shortest. The stride of an axis that is expanded
// or has one element says nothing, so such an axis keeps its place.
Integers axis_order(const Integers& sizes, const Integers& strides) {
  std::vector<std::size_t> places;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] > 1 && strides[axis] > 0) places.push_back(axis);
  }
  std::vector<std::size_t> sorted = places;
  std::ranges::stable_sort(sorted, std::greater(), [&](std::size_t axis) { return strides[axis]; });
  Integers order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t at = 0; at < places.size(); ++at) {
    order[places[at]] = static_cast<std::int64_t>(sorted[at]);
  }
  return order;
}

// Whether the tensor's elements fill their memory, with no gap and no overlap.
bool is_dense(const Integers& sizes, const Integers& strides, const Integers& order) {
  double expected = 1;
  for (std::size_t at = order.size(); at-- > 0;) {
    const auto axis = static_cast<std::size_t>(order[at]);
    if (sizes[axis] > 1 && static_cast<double>(strides[axis]) != expected) return false;
    expected *= static_cast<double>(sizes[axis]);
  }
  return true;
}

}  // namespace

std::vector<InputSlot> read_slots(Json module) {
  const Json signature = module["module_call_graph"].at(0)["signature"];
  const std::string_view in_spec = signature["in_spec"];
  simdjson::dom::parser parser;
  const Json halves = parser.parse(in_spec.data(), in_spec.size()).value().at(1)["children_spec"];
  std::vector<std::string> names;
  if (signature["forward_arg_names"].is_array()) {
    for (const Json name : signature["forward_arg_names"]) names.push_back(text(name));
  }
  std::vector<InputSlot> slots;
  std::size_t position = 0;
  for (const Json spec : halves.at(0)["children_spec"]) {
    const std::string name = position < names.size() ? names[position] : std::to_string(position);
    add_slots(spec, module, {.position = position++, .path = {name}}, slots);
  }
  const std::vector<std::string> keywords = keys_of(halves.at(1));
  for (std::size_t at = 0; at < keywords.size(); ++at) {
    add_slots(halves.at(1)["children_spec"].at(at), module,
              {.position = position++, .path = {keywords[at]}}, slots);
  }
  return slots;
}

std::vector<std::string> read_output_names(Json module) {
  const std::string_view out_spec = module["module_call_graph"].at(0)["signature"]["out_spec"];
  simdjson::dom::parser parser;
  std::vector<std::string> names;
  add_names(parser.parse(out_spec.data(), out_spec.size()).value().at(1), module, "", false, names);
  return names;
}

void read_input_layouts(Json module, Model& model) {
  const Graph& graph = model.graph;
  for (const ValueId input : graph.inputs) {
    const Value& value = graph.values[input];
    if (!value.type || value.type->is_sparse) continue;
    const Json meta = module["graph"]["tensor_values"][value.name];
    const Integers sizes = example_values(meta["sizes"]);
    const Integers strides = example_values(meta["strides"]);
    if (sizes.empty() || sizes.size() != strides.size()) continue;
    const Integers& order = model.input_axis_orders[input] = axis_order(sizes, strides);
    // Samples are laid out densely. A view works on that too, but explicit strides do not.
    if (!is_dense(sizes, strides, order) &&
        std::ranges::count(graph.nodes, "aten::as_strided", &Node::op) > 0) {
      model.warnings.push_back(
          "was exported with a sliced or expanded example for \"" + value.name +
          "\", and addresses memory directly with as_strided, so its figures may be wrong. Export "
          "it with example.contiguous().");
    }
  }
}

}  // namespace twinlens::pt2
