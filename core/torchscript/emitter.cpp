#include "core/torchscript/emitter.h"

#include <ATen/core/class_type.h>
#include <ATen/core/function.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "core/runtime/boxing.h"
#include "core/runtime/tensors.h"

namespace twinlens::script {
namespace {

using c10::IValue;

bool is_tensor(c10::TypePtr type) {
  if (const auto optional = type->cast<c10::OptionalType>()) type = optional->getElementType();
  return type->kind() == c10::TypeKind::TensorType;
}

bool holds_tensors(const c10::TypePtr& type) {
  return is_tensor(type) || type->kind() == c10::TypeKind::ClassType ||
         std::ranges::any_of(type->containedTypes(), holds_tensors);
}

Value value_of(std::string name, const c10::TypePtr& type) {
  Value value{.name = std::move(name)};
  if (is_tensor(type)) value.type = TensorType{.has_shape = false};
  return value;
}

// Calls a method that takes no arguments. Returns None if the object has no such method.
IValue call_getter(const IValue& object, const std::string& method) {
  torch::jit::Function* function = object.toObjectRef().type()->findMethod(method);
  return function != nullptr ? (*function)({object}) : IValue();
}

// Appends the tensors in `value`, looking inside tuples, lists and packed parameters.
void collect_tensors(const IValue& value, std::vector<at::Tensor>& tensors) {
  if (value.isTensor() && value.toTensor().defined()) tensors.push_back(value.toTensor());
  if (value.isCustomClass()) {
    const IValue unpacked = call_getter(value, "unpack");
    collect_tensors(unpacked.isNone() ? call_getter(value, "__getstate__") : unpacked, tensors);
  }
  if (!value.isTuple() && !value.isList()) return;
  for (const IValue& item :
       value.isTuple() ? value.toTupleRef().elements().asArrayRef() : value.toListRef()) {
    collect_tensors(item, tensors);
  }
}

}  // namespace

PartialValue PartialValue::of(const IValue& constant, const std::string& path) {
  if (!constant.isTuple() && !constant.isList()) return {.constant = constant, .path = path};
  PartialValue sequence;
  for (const IValue& item :
       constant.isTuple() ? constant.toTupleRef().elements().asArrayRef() : constant.toListRef()) {
    sequence.items.push_back(
        of(item, path.empty() ? path : path + '.' + std::to_string(sequence.items.size())));
  }
  return sequence;
}

std::string Emitter::unique_name(const std::string& stem) {
  std::string name = stem;
  for (int count = uses_of_name_[stem]++; count > 0; count = uses_of_name_[name]++) {
    name += '_' + std::to_string(count);
  }
  return name;
}

ValueId Emitter::stored(const IValue& value, const std::string& path) {
  const auto [entry, is_new] = stored_.try_emplace(value.internalToPointer());
  if (!is_new) return entry->second;
  StoredTensor tensor;
  if (value.isTensor() && value.toTensor().has_storage()) tensor = stored_from(value.toTensor());
  if (!tensor.storage.owner || value.toTensor().is_quantized()) {
    tensor.boxed = std::make_shared<const IValue>(value);
  }
  const std::string name = unique_name(path.empty() ? "constant" : path);
  return entry->second =
             model_.add_stored({.name = name,
                                .kind = path.empty() ? ValueKind::Constant : ValueKind::Parameter,
                                .stored_name = name},
                               std::move(tensor));
}

Argument Emitter::argument(const PartialValue& partial, const c10::TypePtr& type) {
  if (partial.value != none) return {ValueRef{partial.value}};
  if (const auto& constant = partial.constant) {
    if (constant->isTensor() && !constant->toTensor().defined()) return {};
    const bool is_plain =
        !constant->isTensor() && !constant->isObject() && !constant->isGenericDict();
    return is_plain ? unbox(*constant, type) : Argument{ValueRef{stored(*constant, partial.path)}};
  }
  Argument::List list;
  for (const PartialValue& item : partial.items) list.push_back(argument(item));
  return {std::move(list)};
}

std::vector<PartialValue> Emitter::add(Node node, c10::ArrayRef<c10::TypePtr> types,
                                       bool is_size_arithmetic) {
  if (node.name.empty()) node.name = unique_name(node.bare_op());
  node.is_size_arithmetic =
      is_size_arithmetic || (!types.empty() && std::ranges::none_of(types, holds_tensors));
  std::vector<PartialValue> results;
  for (const c10::TypePtr& type : types) {
    const std::string name =
        types.size() == 1 ? node.name : node.name + '.' + std::to_string(results.size());
    node.results.push_back(model_.graph.add_value(value_of(name, type)));
    results.push_back({.value = node.results.back(),
                       .is_optional = type->kind() == c10::TypeKind::OptionalType,
                       .is_size = node.is_size_arithmetic});
  }
  model_.graph.add_node(std::move(node));
  return results;
}

PartialValue Emitter::add_input(const std::string& name, const c10::TypePtr& type) {
  return {.value = model_.graph.add_input(value_of(unique_name(name), type)),
          .is_optional = type->kind() == c10::TypeKind::OptionalType};
}

Argument Emitter::decoded(const at::Tensor& weight, const std::string& path) {
  const ValueId levels = stored(weight, path);
  if (!weight.is_quantized()) return {ValueRef{levels}};
  const PartialValue values = add(
      {.op = "aten::dequantize", .overload = "self", .arguments = {{"self", {ValueRef{levels}}}}},
      {c10::TensorType::get()}, false)[0];
  TensorType type = model_.graph.values[levels].type.value_or(TensorType());
  type.dtype = DType::Float32;
  model_.graph.values[values.value].type = std::move(type);
  return {ValueRef{values.value}};
}

void Emitter::describe_packed(const PartialValue& packed, Node& node) {
  const IValue object = packed.constant.value_or(IValue());
  if (!object.isCustomClass()) return;
  model_.uses_quantized_engine = true;
  // PyTorch packs a 1-D convolution as a 2-D one, so the extra axis is removed below.
  const bool is_flat = node.op.find("1d") != std::string::npos;
  const auto describe = [&](const char* name, Argument argument) {
    node.arguments.push_back({name, std::move(argument), true});
  };
  std::vector<at::Tensor> tensors;
  collect_tensors(object, tensors);
  const std::string owner = packed.path.substr(0, packed.path.find("._packed"));
  for (const at::Tensor& tensor : tensors) {
    if (tensor.dim() == 1) describe("unpacked_bias", decoded(tensor, owner + ".bias"));
    if (tensor.dim() > 1) {
      describe("unpacked_weight", decoded(is_flat && tensor.dim() == 4 ? tensor.squeeze(2) : tensor,
                                          owner + ".weight"));
    }
  }
  for (const char* setting : {"stride", "padding", "dilation", "groups"}) {
    PartialValue partial = PartialValue::of(call_getter(object, setting));
    if (is_flat && partial.items.size() == 2) partial.items.erase(partial.items.begin());
    if (!partial.constant || !partial.constant->isNone()) describe(setting, argument(partial));
  }
}

void Emitter::choose_float_type() {
  std::map<DType, std::size_t> bytes;
  for (const auto& [id, tensor] : model_.state) {
    if (is_floating(tensor.dtype) && tensor.sizes.size() > 1) {
      bytes[tensor.dtype] += tensor.storage.view.size();
    }
  }
  // A tie goes to a real type, then to the narrower type, then to float16 over bfloat16.
  const auto most = std::ranges::max_element(bytes, {}, [](const auto& entry) {
    const auto [dtype, total] = entry;
    return std::tuple(total, !is_complex(dtype), -static_cast<int>(element_size(dtype)),
                      dtype == DType::Float16);
  });
  if (most != bytes.end()) model_.float_type = most->first;
}

}  // namespace twinlens::script
