#include "core/runtime/boxing.h"

#include <ATen/ScalarOps.h>

#include <algorithm>
#include <array>

#include "core/base/error.h"
#include "core/runtime/tensors.h"

namespace twinlens {
namespace {

constexpr auto memory_formats = std::to_array<std::pair<std::string_view, c10::MemoryFormat>>({
    {"contiguous_format", c10::MemoryFormat::Contiguous},
    {"preserve_format", c10::MemoryFormat::Preserve},
    {"channels_last", c10::MemoryFormat::ChannelsLast},
    {"channels_last_3d", c10::MemoryFormat::ChannelsLast3d},
});

c10::IValue box_option(const Option& option) {
  for (const auto& [name, format] : memory_formats) {
    if (name == option.name) return format;
  }
  if (option.name == "strided") return c10::kStrided;
  if (option.name == "sparse_coo") return c10::kSparse;
  // Any other option is a device. Models run on the CPU, whichever device they were exported on.
  return c10::Device(c10::kCPU);
}

// Boxes an argument as the schema's `type`. `fixed_length` is N for a list such as int[N], and
// otherwise 0.
c10::IValue box(const Argument& argument, c10::TypePtr type, std::size_t fixed_length,
                const ValueLookup& lookup) {
  if (const auto optional = type->cast<c10::OptionalType>()) {
    if (argument.get<std::monostate>() != nullptr) return {};
    type = optional->getElementType();
  }
  if (const auto list_type = type->cast<c10::ListType>()) {
    if (argument.value() != none && lookup(argument.value()).isList()) {
      return lookup(argument.value());
    }
    const c10::TypePtr element = list_type->getElementType();
    // `stride=2` stands for `stride=[2, 2]`.
    const Argument::List repeated(std::max<std::size_t>(fixed_length, 1), argument);
    const auto* items = argument.get<Argument::List>();
    const c10::impl::GenericList list(element->hasFreeVariables() ? c10::AnyType::get() : element);
    for (const Argument& item : items != nullptr ? *items : repeated) {
      list.push_back(box(item, element, 0, lookup));
    }
    return list;
  }
  c10::IValue value = box_plain(argument, lookup);
  if (type->kind() == c10::TypeKind::TensorType && value.isScalar()) {
    // Marked as a wrapped number, so that it promotes types as a Python number does.
    at::Tensor tensor = c10::scalar_to_tensor(value.toScalar());
    tensor.unsafeGetTensorImpl()->set_wrapped_number(true);
    return tensor;
  }
  if (type->kind() == c10::TypeKind::TensorType && value.isNone()) return at::Tensor();
  if (type->kind() == c10::TypeKind::FloatType && value.isScalar()) {
    return value.toScalar().toDouble();
  }
  if (type->kind() == c10::TypeKind::BoolType && value.isInt()) return value.toInt() != 0;
  if (type->kind() == c10::TypeKind::IntType && value.isBool()) return value.toScalar().toLong();
  return value;
}

}  // namespace

Argument unbox(const c10::IValue& value, c10::TypePtr type) {
  if (const auto optional = type->cast<c10::OptionalType>()) type = optional->getElementType();
  if (value.isInt() && type->kind() == c10::TypeKind::ScalarTypeType) {
    return {dtype_of(value.toScalarType())};
  }
  if (value.isInt() && type->kind() == c10::TypeKind::MemoryFormatType) {
    for (const auto& [name, format] : memory_formats) {
      if (format == value.toMemoryFormat()) return {Option{std::string(name)}};
    }
  }
  if (value.isInt() && type->kind() == c10::TypeKind::LayoutType &&
      value.toLayout() == c10::kStrided) {
    return {Option{"strided"}};
  }
  if (value.isDevice()) return {Option{"cpu"}};
  if (value.isComplexDouble()) return {std::complex<double>(value.toComplexDouble())};
  if (value.isBool()) return {value.toBool()};
  if (value.isInt()) return {value.toInt()};
  if (value.isDouble()) return {value.toDouble()};
  if (value.isString()) return {value.toStringRef()};
  if (!value.isList()) return {};
  Argument::List list;
  for (const c10::IValue& item : value.toListRef()) list.push_back(unbox(item, type));
  return {std::move(list)};
}

Stack box_each(const Argument& list, const ValueLookup& lookup) {
  Stack values;
  for (const Argument& item : std::get<Argument::List>(list.content)) {
    values.push_back(box_plain(item, lookup));
  }
  return values;
}

c10::IValue box_stored(const StoredTensor& stored) {
  return stored.boxed ? *static_cast<const c10::IValue*>(stored.boxed.get()) : view_of(stored);
}

c10::IValue box_leaf(const Leaf& leaf, DType declared, DType float_type) {
  if (const auto* stored = std::get_if<StoredTensor>(&leaf)) {
    const at::Tensor view = view_of(*stored);
    if (declared == DType::Unknown) {
      declared = view.is_floating_point() ? float_type : stored->dtype;
    }
    if (view.is_sparse()) return view.to(scalar_type(declared), false, true);
    // Copy the tensor, since the model may write to it. Make the copy dense, since a view operator
    // in the exported graph may rely on that.
    const bool channels_last = view.dim() == 4 && !view.is_contiguous() &&
                               view.is_contiguous(c10::MemoryFormat::ChannelsLast);
    return view.to(scalar_type(declared), false, true,
                   channels_last ? c10::MemoryFormat::ChannelsLast : c10::MemoryFormat::Contiguous);
  }
  if (const auto* flag = std::get_if<bool>(&leaf)) return *flag;
  if (const auto* whole = std::get_if<std::int64_t>(&leaf)) return *whole;
  if (const auto* real = std::get_if<double>(&leaf)) return *real;
  if (const auto* text = std::get_if<std::string>(&leaf)) return *text;
  return {};
}

c10::IValue box_plain(const Argument& argument, const ValueLookup& lookup) {
  if (argument.value() != none) return lookup(argument.value());
  if (const auto* flag = argument.get<bool>()) return *flag;
  if (const auto* whole = argument.get<std::int64_t>()) return *whole;
  if (const auto* real = argument.get<double>()) return *real;
  if (const auto* z = argument.get<std::complex<double>>()) return c10::complex<double>(*z);
  if (const auto* text = argument.get<std::string>()) return *text;
  if (const auto* dtype = argument.get<DType>()) return scalar_type(*dtype);
  if (const auto* option = argument.get<Option>()) return box_option(*option);
  if (argument.get<Argument::List>() == nullptr) return {};
  const c10::impl::GenericList list(c10::AnyType::get());
  for (const c10::IValue& item : box_each(argument, lookup)) list.push_back(item);
  return list;
}

Stack box_arguments(const Node& node, const Kernel& kernel, const ValueLookup& lookup) {
  Stack stack;
  if (kernel.schema == nullptr) {
    for (const NamedArgument& named : node.arguments) {
      stack.push_back(box_plain(named.argument, lookup));
    }
    return stack;
  }
  const std::vector<c10::Argument>& slots = kernel.schema->arguments();
  for (const NamedArgument& named : node.arguments) {
    if (!named.is_descriptive && std::ranges::count(slots, named.name, &c10::Argument::name) == 0) {
      fail("this version of the operator has no argument \"{}\"", named.name);
    }
  }
  for (const c10::Argument& slot : slots) {
    const auto given = std::ranges::find(node.arguments, slot.name(), &NamedArgument::name);
    const std::optional<c10::IValue>& default_value = slot.default_value();
    if (given != node.arguments.end() && !given->is_default) {
      const auto length = static_cast<std::size_t>(slot.N().value_or(0));
      stack.push_back(box(given->argument, slot.type(), length, lookup));
      if (given->is_scratch) stack.back() = stack.back().toTensor().clone();
    } else if (default_value) {
      stack.push_back(*default_value);
    } else {
      fail("the argument \"{}\" is missing", slot.name());
    }
  }
  return stack;
}

Stack flattened(Stack results) {
  Stack flat;
  for (c10::IValue& result : results) {
    if (result.isList()) {
      flat.insert(flat.end(), result.toListRef().begin(), result.toListRef().end());
    } else {
      flat.push_back(std::move(result));
    }
  }
  return flat;
}

}  // namespace twinlens
