#include "core/formats/pt2_graph.h"

#include <algorithm>
#include <array>
#include <limits>

#include "core/base/error.h"
#include "core/formats/pt2_metadata.h"
#include "core/graph/capacity.h"

namespace twinlens::pt2 {
namespace {

// The export schema's codes for element types, which differ from LibTorch's.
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

// The names of memory formats and layouts, indexed by their codes in the export schema.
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

// The kind of a list's elements; empty if `kind` is not a kind of list.
std::string_view element_kind(std::string_view kind) {
  for (const auto& [list, element] : list_kinds) {
    if (list == kind) return element;
  }
  return {};
}

// Whether an argument of this kind holds another union, such as a name or a literal integer.
bool is_nested_union(std::string_view kind) {
  return kind == "as_sym_int" || kind == "as_sym_bool" || kind == "as_sym_float" ||
         kind == "as_optional_tensor";
}

// The name of the value that an argument refers to; empty for a constant.
std::string_view referenced_name(std::string_view kind, Json body) {
  if (kind == "as_tensor" || kind == "as_custom_obj") return body["name"].get_string().value();
  if (kind == "as_name") return body.get_string().value();
  if (!is_nested_union(kind)) return {};
  const auto [inner_kind, inner] = split_union(body);
  return referenced_name(inner_kind, inner);
}

double read_real(Json json) {
  if (!json.is_string()) return json;
  const std::string_view word = json;
  if (word == "NaN") return std::numeric_limits<double>::quiet_NaN();
  if (word != "Infinity" && word != "-Infinity") fail<Damaged>("\"{}\" is not a number", word);
  return (word == "Infinity" ? 1 : -1) * std::numeric_limits<double>::infinity();
}

Option read_option(std::span<const std::string_view> names, Json code) {
  const std::uint64_t index = code;
  return {std::string(names[index < names.size() ? index : 0])};
}

TensorType read_type(Json meta) {
  TensorType type{.dtype = read_dtype(meta["dtype"]),
                  .is_sparse = read_option(layouts, meta["layout"]).name == "sparse_coo"};
  for (const Json size : meta["sizes"]) {
    const auto [kind, body] = split_union(size);
    type.shape.push_back(kind == "as_int" ? Dim{body} : Dim{0, size_expression(body["expr_str"])});
  }
  return type;
}

std::string_view text_or_empty(simdjson::simdjson_result<Json> json) {
  return json.is_string() ? std::string_view(json) : std::string_view();
}

}  // namespace

simdjson::dom::key_value_pair split_union(Json json) {
  const simdjson::dom::object fields = json;
  if (fields.size() != 1) fail<Damaged>("an entry of its graph has {} kinds", fields.size());
  return *fields.begin();
}

DType read_dtype(Json code) {
  for (const auto& [number, dtype] : dtype_codes) {
    if (number == static_cast<std::int64_t>(code)) return dtype;
  }
  return DType::Unknown;
}

GraphReader::GraphReader(Json json, Model& model)
    : json_(json),
      model_(model),
      graph_(model.graph),
      subgraph_node_names_(std::make_shared<std::unordered_set<std::string>>()) {
  const simdjson::dom::object tensors = json["tensor_values"];
  tensor_types_.reserve(tensors.size());
  names_.reserve(tensors.size());
  for (const auto [name, meta] : tensors) {
    tensor_types_.emplace(name, meta);
  }
}

Value GraphReader::typed_value(std::string_view name) {
  Value value{.name = name.empty() ? "" : context_.prefix + std::string(name)};
  if (const auto meta = tensor_types_.find(name); meta != tensor_types_.end()) {
    value.type = read_type(meta->second);
  }
  return value;
}

ValueId GraphReader::register_name(std::string_view name, ValueId id) {
  if (!name.empty() && !names_.emplace(name, Argument{ValueRef{id}}).second) {
    fail<Damaged>("its graph defines \"{}\" twice", name);
  }
  return id;
}

ValueId GraphReader::declare(std::string_view name) {
  return register_name(name, graph_.add_value(typed_value(name)));
}

ValueId GraphReader::declare_input(Json argument) {
  const std::string_view name = referenced_name(argument);
  return name.empty() ? none : register_name(name, graph_.add_input(typed_value(name)));
}

void GraphReader::declare_stored(std::string_view name, std::string stored_name,
                                 SavedValue content) {
  if (const auto* tensor = std::get_if<StoredTensor>(&content.leaf)) {
    register_name(name, model_.add_stored({.name = std::string(name),
                                           .kind = ValueKind::Parameter,
                                           .stored_name = std::move(stored_name)},
                                          *tensor));
  } else {
    subclasses_.emplace(name, Subclass{std::move(stored_name), std::move(content)});
  }
}

void GraphReader::declare_unrunnable(std::string_view name, std::string_view op) {
  graph_.add_node({.name = std::string(name), .op = std::string(op), .results = {declare(name)}});
}

Argument GraphReader::named(std::string_view name) {
  // The node reads a tensor subclass as a whole, which only works with the subclass's Python code.
  if (subclasses_.contains(name) && !names_.contains(name)) {
    declare_unrunnable(name, "python::tensor_subclass");
  }
  if (gpu_only_results_.contains(name) && !names_.contains(name)) {
    declare_unrunnable(name, gpu_only_results_.at(name));
  }
  const auto found = names_.find(name);
  if (found == names_.end()) fail<Damaged>("its graph reads \"{}\" before defining it", name);
  return found->second;
}

Argument GraphReader::argument(Json json) {
  const auto [kind, body] = split_union(json);
  return argument_of_kind(kind, body);
}

Argument GraphReader::argument_of_kind(std::string_view kind, Json body) {
  if (const auto name = referenced_name(kind, body); !name.empty()) return named(name);
  if (is_nested_union(kind)) return argument(body);
  if (kind == "as_none") return {};
  if (kind == "as_int") return {static_cast<std::int64_t>(body)};
  if (kind == "as_bool") return {static_cast<bool>(body)};
  if (kind == "as_float") return {read_real(body)};
  if (kind == "as_string" || kind == "as_operator") return {text(body)};
  if (kind == "as_scalar_type") return {read_dtype(body)};
  if (kind == "as_memory_format") return {read_option(memory_formats, body)};
  if (kind == "as_layout") return {read_option(layouts, body)};
  if (kind == "as_device") return {Option{text(body["type"])}};
  if (kind == "as_complex") return {std::complex(read_real(body["real"]), read_real(body["imag"]))};
  // Only an operator that cannot be run gets here with a subgraph, so the subgraph's name is
  // enough.
  if (kind == "as_graph") return {text(body["name"])};

  Argument::List list;
  if (kind == "as_string_to_argument") {
    for (const auto [key, item] : simdjson::dom::object(body)) {
      list.push_back({Argument::List{{std::string(key)}, argument(item)}});
    }
    return {std::move(list)};
  }
  const std::string_view element = element_kind(kind);
  if (element.empty()) {
    fail(
        "passes an argument of the kind \"{}\", which this version of Twinlens cannot read. "
        "Export the model without the operator that takes it.",
        kind);
  }
  for (const Json item : body) list.push_back(argument_of_kind(element, item));
  return {std::move(list)};
}

std::vector<std::string_view> result_names(Json node) {
  std::vector<std::string_view> names;
  for (const Json output : node["outputs"]) {
    const auto [kind, body] = split_union(output);
    const std::string_view element = element_kind(kind);
    if (element.empty()) {
      names.push_back(referenced_name(kind, body));
      continue;
    }
    for (const Json item : body) names.push_back(referenced_name(element, item));
  }
  return names;
}

std::string_view referenced_name(Json argument) {
  const auto [kind, body] = split_union(argument);
  return referenced_name(kind, body);
}

void GraphReader::declare_results(Json json, Node& node) {
  for (const std::string_view name : result_names(json)) node.results.push_back(declare(name));
}

// Most of a graph's JSON is the same few long metadata strings, so each is parsed only once.
void GraphReader::read_metadata(simdjson::simdjson_result<Json> metadata, Node& node) {
  const auto [module, is_new_module] =
      modules_.try_emplace(text_or_empty(metadata["nn_module_stack"]));
  if (is_new_module) module->second = read_module_stack(module->first, graph_);
  node.module = module->second;
  const auto [line, is_new_line] = lines_.try_emplace(text_or_empty(metadata["stack_trace"]));
  if (is_new_line) line->second = read_stack_trace(line->first);
  node.source = line->second.location;
  node.source_code = line->second.code;
  read_call(text_or_empty(metadata["torch_fn"]), node);
}

Node GraphReader::begin_node(Json json) {
  Node node{.name = std::string(text_or_empty(json["name"])), .region = context_.region};
  set_operator(node, json["target"]);
  // Up to PyTorch 2.9, nodes have no name of their own.
  if (node.name.empty() && !result_names(json).empty()) node.name = result_names(json)[0];
  if (node.name.empty()) node.name = "node_" + std::to_string(graph_.nodes.size());
  read_metadata(json["metadata"], node);
  if (context_.prefix.empty()) return node;

  node.name = context_.prefix + node.name;
  // Two arms of one branch may use one name.
  while (!subgraph_node_names_->insert(node.name).second) node.name += '\'';
  if (node.module.empty()) node.module = context_.module;
  node.scope = scope_within(context_.scope, context_.module, node.module);
  if (const auto type = graph_.module_classes.find(node.module);
      type != graph_.module_classes.end()) {
    graph_.module_classes.emplace(node.scope, type->second);
  }
  return node;
}

void GraphReader::unwrap_subclass(Json json) {
  const std::string attribute = text(json["inputs"].at(1)["arg"]["as_string"]);
  const auto outer = subclasses_.find(referenced_name(json["inputs"].at(0)["arg"]));
  const SavedValue* inner =
      outer != subclasses_.end() ? outer->second.content.child(attribute) : nullptr;
  if (inner == nullptr) {
    declare_unrunnable(result_names(json).at(0), "python::tensor_subclass");
  } else {
    declare_stored(result_names(json).at(0), outer->second.stored_name + '.' + attribute, *inner);
  }
}

void GraphReader::read_nodes() {
  reserve_nodes(graph_, simdjson::dom::array(json_["nodes"]).size());
  for (const Json json : json_["nodes"]) {
    Node node = begin_node(json);
    if (node.op == "export::access_subclass_inner_tensor") {
      unwrap_subclass(json);
    } else if (!read_control_flow(json, node)) {
      for (const Json input : json["inputs"]) {
        node.arguments.push_back({text(input["name"]), argument(input["arg"])});
      }
      if (!respell_gpu_operator(json, node)) declare_results(json, node);
      graph_.add_node(std::move(node));
    }
  }
}

}  // namespace twinlens::pt2
