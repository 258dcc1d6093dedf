// Higher-order operators that take another operator as an argument.
//
// auto_functionalized runs an in-place operator on copies of the tensors that it writes, and
// returns the copies after the operator's own results. auto_functionalized_v2 receives the base
// tensors that own the memory, with arguments that describe which view of a base to pass.
// with_effects runs the operator unchanged, and passes an ordering token through.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/base/error.h"
#include "core/runtime/boxing.h"

namespace twinlens {
namespace {

using c10::IValue;
using ArgumentsByName = std::map<std::string, IValue>;

IValue copy_of(const IValue& value) {
  if (!value.isList()) return value.isTensor() ? value.toTensor().clone() : value;
  const c10::impl::GenericList copies(c10::TensorType::get());
  for (const IValue& item : value.toListRef()) copies.push_back(copy_of(item));
  return copies;
}

std::vector<std::int64_t> integers(const IValue& list) {
  std::vector<std::int64_t> result;
  for (const IValue& item : list.toListRef()) result.push_back(item.toInt());
  return result;
}

// Rebuilds the view, or list of views, of `bases` that the arguments starting with `prefix`
// describe.
IValue rebuild_view(const ArgumentsByName& given, const std::string& prefix, const IValue& bases) {
  const auto field = [&](const char* name) {
    return given.contains(prefix + name) ? given.at(prefix + name) : IValue();
  };
  if (!field("_length").isNone()) {
    const c10::impl::GenericList views(c10::TensorType::get());
    for (std::int64_t at = 0; at < field("_length").toInt(); ++at) {
      views.push_back(rebuild_view(given, fmt::format("{}_{}", prefix, at), bases));
    }
    return views;
  }
  if (field("_base_index").isNone()) return {};
  const at::Tensor base =
      bases.toList().get(static_cast<std::size_t>(field("_base_index").toInt())).toTensor();
  if (!field("_size").isNone()) {
    return base.as_strided(integers(field("_size")), integers(field("_stride")),
                           field("_storage_offset").toInt());
  }
  if (field("_slice_dim").isNone()) return base;
  return base.slice(field("_slice_dim").toInt(), field("_slice_start").toInt(),
                    field("_slice_end").toInt());
}

// Calls the kernel with boxed arguments by name. They are wrapped as the operands of a temporary
// node, so that `box_arguments` orders and converts them and fills in the defaults.
Stack call(const Kernel& kernel, const ArgumentsByName& given) {
  Stack operands;
  const auto as_argument = [&](const auto& self, const IValue& value) -> Argument {
    if (value.isNone()) return {};
    if (!value.isList()) return {ValueRef{(operands.push_back(value), operands.size() - 1)}};
    Argument::List items;
    for (const IValue& item : value.toListRef()) items.push_back(self(self, item));
    return {std::move(items)};
  };
  Node inner;
  for (const c10::Argument& slot : kernel.schema->arguments()) {
    if (given.contains(slot.name())) {
      inner.arguments.push_back({slot.name(), as_argument(as_argument, given.at(slot.name()))});
    }
  }
  Stack stack = box_arguments(inner, kernel, [&](ValueId id) { return operands[id]; });
  kernel.call(stack);
  if (stack.empty()) stack.emplace_back();
  return stack;
}

// Runs auto_functionalized, or auto_functionalized_v2 if `by_bases`.
Stack functionalized(const Kernel& kernel, ArgumentsByName given, bool by_bases) {
  Stack copies;
  if (by_bases) copies.push_back(copy_of(given.at("_all_bases")));
  for (const c10::Argument& slot : kernel.schema->arguments()) {
    if (slot.alias_info() == nullptr || !slot.alias_info()->isWrite()) continue;
    IValue& value = given[slot.name()];
    value = by_bases ? rebuild_view(given, '_' + slot.name(), copies[0])
                     : copies.emplace_back(copy_of(value));
  }
  Stack results = call(kernel, given);
  results.insert(results.end(), copies.begin(), copies.end());
  return results;
}

}  // namespace

std::optional<Kernel> find_wrapping_kernel(const Node& node) {
  const bool has_token = node.op == "higher_order::with_effects";
  const bool by_bases = node.op == "higher_order::auto_functionalized_v2";
  if (!has_token && !by_bases && node.op != "higher_order::auto_functionalized") {
    return std::nullopt;
  }
  const std::size_t position = has_token ? 1 : 0;
  const auto* target = position < node.arguments.size()
                           ? node.arguments[position].argument.get<std::string>()
                           : nullptr;
  if (target == nullptr) return std::nullopt;
  Node inner;
  set_operator(inner, *target);
  const std::optional<Kernel> kernel = find_kernel(inner);
  if (!kernel || kernel->schema == nullptr) return std::nullopt;

  std::vector<std::string> names;
  const std::vector<c10::Argument>& slots = kernel->schema->arguments();
  for (std::size_t at = position + 1; at < node.arguments.size(); ++at) {
    const bool by_position = node.arguments[at].name.empty() && names.size() < slots.size();
    names.push_back(by_position ? slots[names.size()].name() : node.arguments[at].name);
  }
  return Kernel{nullptr, [=, wrapped = *kernel](Stack& stack) {
                  ArgumentsByName given;
                  for (std::size_t at = 0; at < names.size(); ++at) {
                    given[names[at]] = stack.at(position + 1 + at);
                  }
                  Stack results = has_token ? call(wrapped, given)
                                            : functionalized(wrapped, std::move(given), by_bases);
                  if (has_token) results.insert(results.begin(), stack[0]);
                  stack = std::move(results);
                }};
}

}  // namespace twinlens
