#include "core/runtime/schema.h"

#include <ATen/core/dispatch/Dispatcher.h>

#include "core/runtime/boxing.h"
#include "core/runtime/tensors.h"

namespace twinlens {

std::optional<std::vector<NamedArgument>> schema_arguments(const Node& node) {
  const auto kernel = find_kernel(node);
  if (!kernel || kernel->schema == nullptr) return std::nullopt;
  std::vector<NamedArgument> arguments;
  for (const c10::Argument& slot : kernel->schema->arguments()) {
    const std::optional<c10::IValue>& default_value = slot.default_value();
    const c10::AliasInfo* alias = slot.alias_info();
    arguments.push_back(
        {.name = slot.name(),
         .argument = default_value ? unbox(*default_value, slot.real_type()) : Argument(),
         .is_default = default_value.has_value(),
         .is_written = alias != nullptr && alias->isWrite(),
         .is_aliased = alias != nullptr});
  }
  return arguments;
}

SchemaTypes schema_types(const Node& node) {
  SchemaTypes types;
  const auto kernel = find_kernel(node);
  if (!kernel || kernel->schema == nullptr) return types;
  for (const c10::Argument& slot : kernel->schema->arguments()) {
    types.arguments.push_back(slot.type()->str());
  }
  for (const c10::Argument& slot : kernel->schema->returns()) {
    types.results.push_back(slot.type()->str());
  }
  return types;
}

bool needs_gpu(const Node& node) {
  const auto handle = c10::Dispatcher::singleton().findSchema({node.op, node.overload});
  return handle && !has_cpu_kernel(*handle);
}

std::optional<std::int64_t> enum_number(const Argument& argument) {
  const c10::IValue value = box_plain(argument, {});
  return value.isInt() ? std::optional(value.toInt()) : std::nullopt;
}

Bytes dense_bytes(const StoredTensor& tensor) {
  const auto dense = std::make_shared<const at::Tensor>(view_of(tensor).contiguous());
  return {dense, {static_cast<const char*>(dense->const_data_ptr()), dense->nbytes()}};
}

}  // namespace twinlens
