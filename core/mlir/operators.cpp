// Writes one operator: its name in the dialect, its operands and its results.
#include <fmt/format.h>
#include <algorithm>
#include <numeric>
#include "core/base/error.h"
#include "core/mlir/arithmetic.h"
#include "core/mlir/function_writer.h"
#include "core/mlir/syntax.h"

namespace twinlens::mlir {
namespace {

std::string dotted(std::string op, const std::string& overload) {
  op.replace(op.find("::"), 2, ".");
  return overload.empty() ? op : op + '.' + overload;
}

// The dialect's name for the node's operator. An in-place operator gets its out-of-place name.
std::string name_for(const Node& node, bool is_in_place) {
  if (node.op == "aten::sym_size" || node.op == "aten::sym_numel") {
    return dotted("aten::" + node.op.substr(10), node.overload);
  }
  if (node.op == "aten::lift_fresh_copy" || node.op == "aten::lift_fresh") return "aten.clone";
  std::string op = node.op;
  if (is_in_place && op.starts_with("aten::__i")) {
    op.erase(8, 1);
  } else if (is_in_place) {
    op.pop_back();
  }
  return dotted(op, node.overload);
}

// The overload that takes a scalar: "aten.add.Scalar" for "aten.add.Tensor".
std::string scalar_overload(std::string name) {
  const std::size_t at = name.find(".Tensor");
  return at == std::string::npos ? name + ".Scalar" : name.replace(at, 7, ".Scalar");
}

bool is_tensor(const MlirValue& value) { return value.type.starts_with("!torch.vtensor"); }

// The dialect's element type for a list, from the schema's type `wanted` or else from the items.
std::string element_for(std::string_view wanted, const MlirValues& items) {
  if (wanted == "Tensor") return "vtensor";
  if (wanted == "Tensor?") return "optional<vtensor>";
  if (wanted == "Scalar") return "number";
  if (wanted == "int" || wanted == "float" || wanted == "bool" || wanted == "str") {
    return std::string(wanted);
  }
  if (items.empty()) return "int";
  return std::ranges::any_of(items, is_tensor)
             ? "vtensor"
             : items[0].type.substr(std::string_view("!torch.").size());
}

// The dialect's type for a result that has no recorded tensor type, from its type in the schema.
std::string number_type(std::string_view schema_type, const Graph& graph, const Node& node) {
  if (schema_type.ends_with("[]")) {
    return "!torch.list<" + element_for(schema_type.substr(0, schema_type.size() - 2), {}) + '>';
  }
  if (schema_type == "float" || schema_type == "bool" || schema_type == "Device") {
    return fmt::format("!torch.{}", schema_type);
  }
  if (schema_type == "Tensor") return "!torch.vtensor";
  const DType dtype =
      schema_type == "Scalar" ? dtype_of(graph.values[node.operands().at(0)]) : DType::Int64;
  if (dtype == DType::Unknown) return "!torch.number";
  if (dtype == DType::Bool) return bool_type;
  return is_floating(dtype) ? float_type : int_type;
}

}  // namespace

MlirValue FunctionWriter::operand(const Argument& argument, std::string_view wanted) {
  if (wanted.ends_with('?')) wanted.remove_suffix(1);
  if (argument.value() != none) {
    const MlirValue mlir_value = value(argument.value());
    return wanted == "float" && mlir_value.type == int_type
               ? body_.converted(mlir_value, float_type)
               : mlir_value;
  }
  const auto* list = argument.get<Argument::List>();
  if (list == nullptr && (!wanted.ends_with(']') || !argument.number())) {
    return body_.constant(argument, wanted);
  }
  const std::string_view element = wanted.substr(0, wanted.rfind('['));
  MlirValues items;
  for (const Argument& item : list != nullptr ? *list : Argument::List{argument}) {
    items.push_back(operand(item, element));
  }
  return body_.list(items, element_for(element, items));
}

MlirValues FunctionWriter::results_of(const Node& node, const std::string& name,
                                      const MlirValues& operands, const SchemaTypes& types) {
  const bool is_split = !node.keeps_lists && types.results == std::vector<std::string>{"Tensor[]"};
  std::vector<std::string> result_types;
  for (std::size_t at = 0; at < node.results.size(); ++at) {
    const Value& result = graph_.values[node.results[at]];
    if (result.type) {
      result_types.push_back(type_of(node.results[at]));
    } else if (at < types.results.size()) {
      result_types.push_back(number_type(types.results[at], graph_, node));
    } else if (!result.name.empty()) {
      result_types.emplace_back(int_type);
    }
  }
  if (!is_split) return body_.call(name, operands, result_types);
  const MlirValue list = body_.call_one(name, operands, "!torch.list<vtensor>");
  MlirValues parts;
  for (const std::string& type : result_types) parts.push_back(body_.new_value(type));
  body_.line(fmt::format("{} = torch.prim.ListUnpack{} -> {}", names_of(parts),
                         names_and_types({list}), types_of(parts)));
  return parts;
}

MlirValues FunctionWriter::call_operator(const Node& node) {
  const SchemaTypes types = schema_types(node);
  std::string name = name_for(
      node, node.op.ends_with('_') && !node.arguments.empty() && node.arguments[0].is_written);
  MlirValues operands;
  for (const NamedArgument& named : node.arguments) {
    if (named.is_descriptive) continue;
    const std::string wanted =
        operands.size() < types.arguments.size() ? types.arguments[operands.size()] : "";
    MlirValue& added = operands.emplace_back(operand(named.argument, wanted));
    if (wanted != "Tensor" || is_tensor(added) || added.type == "!torch.none") continue;
    if (operands.size() == 2 && is_in_dialect(scalar_overload(name), types.arguments.size())) {
      name = scalar_overload(name);
    } else {
      const char* whole =
          added.type == bool_type ? "!torch.vtensor<[],i1>" : "!torch.vtensor<[],si64>";
      added = body_.call_one("prim.NumToTensor.Scalar", {added},
                             added.type == float_type ? "!torch.vtensor<[],f64>" : whole);
    }
  }
  if (name == "aten.clone" && operands.size() == 1) operands.push_back(body_.constant({}, ""));
  if (node.info.metatype == Metatype::Shape && !node.op.starts_with("aten::")) {
    return {write_arithmetic(body_, node.op, operands)};
  }
  return results_of(node, name, operands, types);
}

void FunctionWriter::write_operator(NodeId id) {
  const Node& node = graph_.nodes[id];
  if (node.op.starts_with("higher_order::auto_functionalized")) {
    write_functionalized(node);
    return;
  }
  for (const char* space : {"higher_order::", "python::", "twinlens::"}) {
    if (node.op.starts_with(space)) fail("the dialect has nothing like it");
  }
  for (const Region* region : graph_.regions_of(node)) {
    if (region->autocast.value_or(DType::Unknown) != DType::Unknown) {
      fail("it lies in an autocast region, whose casts are not in the graph");
    }
  }
  const auto written = std::ranges::count(node.arguments, true, &NamedArgument::is_written);
  if (written > 0 && (written > 1 || !node.op.ends_with('_') || !node.arguments[0].is_written ||
                      node.arguments[0].argument.value() == none || node.results.empty())) {
    fail("it changes its operands, and has no form that does not");
  }
  const MlirValues results = call_operator(node);
  if (written > 0) overwrite(id, node.arguments[0].argument.value(), results.at(0));
  bind_results(node, results);
}

// Writes an auto_functionalized node as a call of the wrapped operator, which returns its own
// results and then the new contents of the tensors that it would change in place.
void FunctionWriter::write_functionalized(const Node& node) {
  Node inner;
  const auto* target =
      node.arguments.empty() ? nullptr : node.arguments[0].argument.get<std::string>();
  set_operator(inner, target != nullptr ? *target : "");
  const std::optional<std::vector<NamedArgument>> slots = schema_arguments(inner);
  if (!slots) fail("its operator is unknown. Give its library with --load-library");
  const SchemaTypes types = schema_types(inner);
  const std::size_t first_changed = std::max<std::size_t>(types.results.size(), 1);
  const Argument* bases = node.argument("_all_bases");
  std::vector<std::size_t> places(types.results.size());
  std::iota(places.begin(), places.end(), 0);
  MlirValues operands;
  for (const NamedArgument& slot : *slots) {
    const Argument* given = node.argument(slot.name);
    std::size_t index = places.size() - types.results.size();
    if (slot.is_written && bases != nullptr) {
      const std::string prefix = '_' + slot.name;
      const Argument* base = node.argument(prefix + "_base_index");
      if (base == nullptr || !base->number() || node.argument(prefix + "_size") != nullptr ||
          node.argument(prefix + "_slice_dim") != nullptr) {
        fail("it changes a part of a tensor, or a list of them");
      }
      index = static_cast<std::size_t>(base->number().value_or(0));
      given = &std::get<Argument::List>(bases->content).at(index);
    }
    if (slot.is_written) places.push_back(first_changed + index);
    operands.push_back(
        operand(given != nullptr ? *given : slot.argument, types.arguments.at(operands.size())));
  }
  std::vector<std::string> result_types(places.size());
  std::ranges::transform(places, result_types.begin(),
                         [&](std::size_t place) { return type_of(node.results.at(place)); });
  const MlirValues results = body_.call(dotted(inner.op, inner.overload), operands, result_types);
  for (std::size_t at = 0; at < places.size(); ++at) bind(node.results[places[at]], results[at]);
}

}  // namespace twinlens::mlir
