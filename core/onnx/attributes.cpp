#include "core/onnx/attributes.h"

#include <fmt/format.h>
#include <onnx/defs/schema.h>

#include <algorithm>
#include <array>

#include "core/base/hash.h"
#include "core/graph/onnx_call.h"

namespace twinlens::from_onnx {
namespace {

using Attribute = onnx::AttributeProto;

constexpr auto aten_names = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"strides", "stride"},
    {"dilations", "dilation"},
    {"group", "groups"},
    {"kernel_shape", "kernel_size"},
    {"pads", "padding"},
    {"epsilon", "eps"},
    {"keepdims", "keepdim"},
    {"axis", "dim"},
    {"axes", "dim"},
    {"training_mode", "training"},
});

constexpr auto flags =
    std::to_array<std::string_view>({"keepdim", "training", "ceil_mode", "count_include_pad"});

template <typename Items, typename Convert>
Argument list_of(const Items& items, Convert convert) {
  Argument::List list;
  for (const auto& item : items) list.push_back({convert(item)});
  return {std::move(list)};
}

// A subgraph or a large tensor is shown as its hash, so that a change to it is still seen.
Argument hashed(std::string_view kind, std::string_view bytes) {
  return {fmt::format("{} {:016x}", kind, Hash().with(bytes).value)};
}

Argument argument_of(const Attribute& attribute, TensorReader& tensors) {
  switch (attribute.type()) {
    case Attribute::INT:
      return {attribute.i()};
    case Attribute::FLOAT:
      return {as_typed(attribute.f())};
    case Attribute::STRING:
      return {attribute.s()};
    case Attribute::INTS:
      return list_of(attribute.ints(), std::identity());
    case Attribute::FLOATS:
      return list_of(attribute.floats(), as_typed);
    case Attribute::STRINGS:
      return list_of(attribute.strings(), std::identity());
    case Attribute::GRAPH:
      return hashed("subgraph", attribute.g().SerializeAsString());
    default:
      break;
  }
  if (!attribute.has_t() || dtype_of_onnx(attribute.t().data_type()) == DType::Unknown) {
    return hashed("value", attribute.SerializeAsString());
  }
  const StoredTensor tensor = tensors.read(attribute.t()).tensor;
  return as_literal(tensor).value_or(hashed("tensor", tensor.storage.view));
}

// ONNX lists the padding at each axis's start and then at its end. ATen has one number for both.
void halve_if_symmetric(Argument& padding) {
  auto* sizes = std::get_if<Argument::List>(&padding.content);
  if (sizes == nullptr) return;
  const auto middle = sizes->begin() + (std::ssize(*sizes) / 2);
  if (std::ranges::equal(sizes->begin(), middle, middle, sizes->end(), {}, &Argument::number,
                         &Argument::number)) {
    sizes->erase(middle, sizes->end());
  }
}

void add_setting(const Attribute& attribute, bool is_default, TensorReader& tensors, Node& node) {
  const auto* renamed = std::ranges::find(aten_names, std::string_view(attribute.name()),
                                          &decltype(aten_names)::value_type::first);
  std::string name(renamed == aten_names.end() ? attribute.name() : renamed->second);
  Argument value = argument_of(attribute, tensors);
  const std::string& op = node.info.canonical;
  if (name == "kernel_size" && op == "aten::convolution") return;  // The weight's shape has it.
  if (name == "alpha" && op == "aten::leaky_relu") name = "negative_slope";
  if (op == "aten::hardtanh" && (name == "min" || name == "max")) name += "_val";
  if (name == "padding" && op != "aten::pad") halve_if_symmetric(value);
  if (std::ranges::count(flags, name) > 0) value = {attribute.i() != 0};
  if (name == "dim" && attribute.ints_size() == 1) value = {attribute.ints(0)};
  if (name == "to") {
    name = "dtype";
    value = {dtype_of_onnx(static_cast<int>(attribute.i()))};
    if (packed_bits(static_cast<int>(attribute.i())) > 0) value = {attribute.i()};
  }
  if (node.argument(name) != nullptr) return;
  node.arguments.push_back({.name = name,
                            .argument = std::move(value),
                            .is_descriptive = true,
                            .is_default = is_default});
}

}  // namespace

const Attribute* find_attribute(const onnx::NodeProto& proto, std::string_view name) {
  const auto found = std::ranges::find(proto.attribute(), name, &Attribute::name);
  return found == proto.attribute().end() ? nullptr : &*found;
}

std::int64_t integer_attribute(const onnx::NodeProto& proto, std::string_view name,
                               std::int64_t otherwise) {
  const Attribute* attribute = find_attribute(proto, name);
  return attribute != nullptr ? attribute->i() : otherwise;
}

void add_settings(const onnx::NodeProto& proto, const Opsets& opsets, TensorReader& tensors,
                  Node& node) {
  std::map<std::string_view, const Attribute*> attributes;
  for (const Attribute& attribute : proto.attribute()) attributes[attribute.name()] = &attribute;
  const auto opset = opsets.find(proto.domain());
  if (const onnx::OpSchema* schema =
          opset == opsets.end()
              ? nullptr
              : onnx::OpSchemaRegistry::Schema(proto.op_type(), opset->second, proto.domain())) {
    for (const auto& [name, declared] : schema->attributes()) {
      if (declared.default_value.has_name()) attributes.emplace(name, &declared.default_value);
    }
  }
  for (const auto& [name, attribute] : attributes) {
    add_setting(*attribute, find_attribute(proto, name) == nullptr, tensors, node);
  }

  const auto by_default = [&](const char* name, Argument value) {
    if (node.argument(name) == nullptr) node.arguments.push_back({name, std::move(value), true});
  };
  const bool is_convolution = node.info.metatype == Metatype::Convolution;
  if (is_convolution || node.argument("kernel_size") != nullptr) {
    by_default("stride", {std::int64_t{1}});
    by_default("padding", {std::int64_t{0}});
    by_default("dilation", {std::int64_t{1}});
  }
  if (is_convolution) by_default("groups", {std::int64_t{1}});
  if (proto.op_type() == "ConvTranspose") by_default("transposed", {true});
  if (proto.op_type() == "Conv" || proto.op_type() == "Gemm") by_default("bias", {});
}

void mark_flattening(const onnx::NodeProto& proto, const Opsets& opsets, const Graph& graph,
                     Node& node) {
  constexpr int first_opset_with_one_axis = 13;
  const std::string& type = proto.op_type();
  const auto opset = opsets.find(proto.domain());
  if ((type != "Softmax" && type != "LogSoftmax" && type != "Hardmax") || opset == opsets.end() ||
      opset->second >= first_opset_with_one_axis || node.operands().empty()) {
    return;
  }
  const Shape& shape = shape_of(graph.values[node.operands()[0]]);
  std::int64_t axis = integer_attribute(proto, "axis", 1);
  if (axis < 0) axis += std::ssize(shape);
  for (std::int64_t later = std::max<std::int64_t>(axis, 0) + 1; later < std::ssize(shape);
       ++later) {
    if (shape[static_cast<std::size_t>(later)].size == 1) continue;
    node.arguments.push_back({"over_all_later_axes", {true}, true});
    return;
  }
}

}  // namespace twinlens::from_onnx
