#include "core/formats/pt2_graph.h"

#include <algorithm>
#include <array>
#include <limits>

#include "core/base/error.h"
#include "core/formats/pt2_metadata.h"

namespace twinlens::pt2 {
namespace {

// The schema's own numbers, which are not LibTorch's.
constexpr auto dtype_codes = std::to_array<std::pair<std::int64_t, DType>>({
    {1, DType::UInt8},           {2, DType::Int8},
    {3, DType::Int16},           {4, DType::Int32},
    {5, DType::Int64},           {6, DType::Float16},
    {7, DType::Float32},         {8, DType::Float64},
    {9, DType::Complex32},       {10, DType::Complex64},
    {11, DType::Complex128},     {12, DType::Bool},
    {13, DType::BFloat16},       {28, DType::UInt16},
    {29, DType::Float8E4M3FN},   {30, DType::Float8E5M2},
    {31, DType::Float8E4M3FNUZ}, {32, DType::Float8E5M2FNUZ},
    {33, DType::Float8E8M0FNU},  {34, DType::UInt32},
    {35, DType::UInt64},
});
constexpr auto memory_formats = std::to_array<std::string_view>(
    {"unknown", "contiguous_format", "channels_last", "channels_last_3d", "preserve_format"});
constexpr auto layouts =
    std::to_array<std::string_view>({"unknown", "sparse_coo", "sparse_csr", "sparse_csc",
                                     "sparse_bsr", "sparse_bsc", "_mkldnn", "strided"});

// Each kind of list, and the kind of its elements.
constexpr auto list_kinds = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"as_tensors", "as_tensor"},
    {"as_ints", "as_int"},
    {"as_floats", "as_float"},
    {"as_bools", "as_bool"},
    {"as_strings", "as_string"},
    {"as_sym_ints", "as_sym_int"},
    {"as_sym_bools", "as_sym_bool"},
    {"as_sym_floats", "as_sym_float"},
    {"as_optional_tensors", "as_optional_tensor"},
    {"as_nested_tensors", "as_tensors"},
    {"as_int_lists", "as_ints"},
    {"as_float_lists", "as_floats"},
});

// The kind of a list's elements; empty for what is no list.
std::string_view element_kind(std::string_view kind) {
  for (const auto& [list, element] : list_kinds) {
    if (list == kind) return element;
  }
  return {};
}

bool is_nested_union(std::string_view kind) {
  return kind == "as_sym_int" || kind == "as_sym_bool" || kind == "as_sym_float" ||
         kind == "as_optional_tensor";
}

// The name of the value that an argument refers to; empty for a constant.
std::string_view referenced_name(std::string_view kind, Json body) {
  if (kind == "as_tensor") return body["name"];
  if (kind == "as_name") return body;
  if (!is_nested_union(kind)) return {};
  const auto [inner_kind, inner] = only_field(body);
  return referenced_name(inner_kind, inner);
}

double read_real(Json json) {
  if (!json.is_string()) return json;
  const std::string_view word = json;
  if (word == "NaN") return std::numeric_limits<double>::quiet_NaN();
  if (word != "Infinity" && word != "-Infinity") fail<Damaged>("\"{}\" is no number", word);
  return (word == "Infinity" ? 1 : -1) * std::numeric_limits<double>::infinity();
}

Option read_option(std::span<const std::string_view> names, Json code) {
  const std::uint64_t index = code;
  return {std::string(names[index < names.size() ? index : 0])};
}

TensorType read_type(Json meta) {
  TensorType type{.dtype = read_dtype(meta["dtype"])};
  for (const Json size : meta["sizes"]) {
    const auto [kind, body] = only_field(size);
    type.shape.push_back(kind == "as_int" ? Dim{body} : Dim{0, size_expression(body["expr_str"])});
  }
  return type;
}

// "torch.ops.aten.add.Tensor" is aten::add with the overload Tensor; "math.trunc" is math::trunc.
void read_target(std::string_view target, Node& node) {
  constexpr std::string_view prefix = "torch.ops.";
  if (target.starts_with(prefix)) target.remove_prefix(prefix.size());
  const std::size_t first = target.find('.');
  if (first == std::string_view::npos) {
    node.op = "unknown::" + std::string(target);
    return;
  }
  const std::size_t second = target.find('.', first + 1);
  node.op = std::string(target.substr(0, second)).replace(first, 1, "::");
  if (second != std::string_view::npos && target.substr(second + 1) != "default") {
    node.overload = target.substr(second + 1);
  }
}

std::string_view text_or_empty(simdjson::simdjson_result<Json> json) {
  return json.is_string() ? std::string_view(json) : std::string_view();
}

}  // namespace

simdjson::dom::key_value_pair only_field(Json json) {
  const simdjson::dom::object fields = json;
  if (fields.size() != 1) fail<Damaged>("an entry of its graph has {} kinds", fields.size());
  return *fields.begin();
}

DType read_dtype(Json code) {
  for (const auto& [number, dtype] : dtype_codes) {
    if (number == std::int64_t(code)) return dtype;
  }
  return DType::Unknown;
}

GraphReader::GraphReader(Json json, Graph& graph) : json_(json), graph_(graph) {
  for (const auto [name, meta] : simdjson::dom::object(json["tensor_values"])) {
    tensor_types_.emplace(name, meta);
  }
}

Value GraphReader::typed_value(std::string_view name) const {
  Value value{.name = std::string(name)};
  if (const auto meta = tensor_types_.find(name); meta != tensor_types_.end()) {
    value.type = read_type(meta->second);
  }
  return value;
}

ValueId GraphReader::remember(std::string_view name, ValueId id) {
  if (!name.empty() && !ids_.emplace(name, id).second) {
    fail<Damaged>("its graph defines \"{}\" twice", name);
  }
  return id;
}

ValueId GraphReader::declare(std::string_view name) {
  return remember(name, graph_.add_value(typed_value(name)));
}

ValueId GraphReader::declare_input(Json argument) {
  const auto [kind, body] = only_field(argument);
  const std::string_view name = referenced_name(kind, body);
  return name.empty() ? none : remember(name, graph_.add_input(typed_value(name)));
}

ValueId GraphReader::value_named(std::string_view name) const {
  const auto found = ids_.find(name);
  if (found == ids_.end()) fail<Damaged>("its graph reads \"{}\" before defining it", name);
  return found->second;
}

Argument GraphReader::argument(Json json) const {
  const auto [kind, body] = only_field(json);
  return payload(kind, body);
}

Argument GraphReader::payload(std::string_view kind, Json body) const {
  if (const auto name = referenced_name(kind, body); !name.empty()) {
    return {ValueRef{value_named(name)}};
  }
  if (is_nested_union(kind)) return argument(body);
  if (kind == "as_none") return {};
  if (kind == "as_int") return {std::int64_t(body)};
  if (kind == "as_bool") return {bool(body)};
  if (kind == "as_float") return {read_real(body)};
  if (kind == "as_string" || kind == "as_operator") return {text(body)};
  if (kind == "as_scalar_type") return {read_dtype(body)};
  if (kind == "as_memory_format") return {read_option(memory_formats, body)};
  if (kind == "as_layout") return {read_option(layouts, body)};
  if (kind == "as_device") return {Option{text(body["type"])}};
  if (kind == "as_complex") return {std::complex(read_real(body["real"]), read_real(body["imag"]))};
  if (kind == "as_graph") return subgraph(body["graph"]);
  const std::string_view element = element_kind(kind);
  if (element.empty()) {
    fail(
        "passes an argument of the kind \"{}\", which this version of Twinlens cannot read. "
        "Export the model without the operator that takes it.",
        kind);
  }
  Argument::List list;
  for (const Json item : body) list.push_back(payload(element, item));
  return {std::move(list)};
}

Argument GraphReader::subgraph(Json json) {
  auto graph = std::make_shared<Graph>();
  GraphReader reader(json, *graph);
  // Operands are bound by position, so even a constant keeps its place.
  for (const Json input : json["inputs"]) {
    if (reader.declare_input(input) == none) graph->add_input({});
  }
  reader.read_nodes();
  for (const Json output : json["outputs"]) {
    graph->outputs.push_back(reader.argument(output).value());
  }
  return {std::move(graph)};
}

void GraphReader::declare_results(Json json, Node& node) {
  const auto [kind, body] = only_field(json);
  const std::string_view element = element_kind(kind);
  if (element.empty()) {
    node.results.push_back(declare(referenced_name(kind, body)));
    return;
  }
  for (const Json item : body) node.results.push_back(declare(referenced_name(element, item)));
}

void GraphReader::read_nodes() {
  for (const Json json : json_["nodes"]) {
    Node node{.name = std::string(text_or_empty(json["name"]))};
    read_target(json["target"], node);
    for (const Json input : json["inputs"]) {
      node.arguments.push_back({text(input["name"]), argument(input["arg"])});
    }
    for (const Json output : json["outputs"]) declare_results(output, node);
    // Up to PyTorch 2.9, nodes have no name of their own.
    if (node.name.empty() && !node.results.empty()) node.name = graph_.values[node.results[0]].name;
    if (node.name.empty()) node.name = "node_" + std::to_string(graph_.nodes.size());
    node.module = read_module_stack(text_or_empty(json["metadata"]["nn_module_stack"]), graph_);
    read_stack_trace(text_or_empty(json["metadata"]["stack_trace"]), node);
    graph_.add_node(std::move(node));
  }
}

}  // namespace twinlens::pt2
