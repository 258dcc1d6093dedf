#include "core/torchscript/folding.h"

#include <algorithm>
#include "core/base/error.h"
#include "core/runtime/library.h"

namespace twinlens::script {
namespace {

namespace jit = torch::jit;
using c10::IValue;

// Whether the type is a tensor, or a list, tuple, dict or optional with a tensor in it.
bool contains_tensor(const c10::TypePtr& type) {
  if (type->kind() == c10::TypeKind::ClassType) return false;
  return type->kind() == c10::TypeKind::TensorType ||
         std::ranges::any_of(type->containedTypes(), contains_tensor);
}

// The partial value as an IValue, if it is a constant other than a tensor or an object, or a list
// of such constants.
std::optional<IValue> plain_value(const PartialValue& partial, const c10::TypePtr& type) {
  if (partial.constant) {
    return partial.constant->isTensor() || partial.constant->isObject() ? std::nullopt
                                                                        : partial.constant;
  }
  const auto list_type = type->cast<c10::ListType>();
  if (!partial.is_sequence() || !list_type) return std::nullopt;
  c10::impl::GenericList list(list_type->getElementType());
  for (const PartialValue& item : partial.items) {
    const std::optional<IValue> value = plain_value(item, list_type->getElementType());
    if (!value) return std::nullopt;
    list.push_back(*value);
  }
  return list;
}

}  // namespace

void unsupported(const std::string& what) {
  fail(
      "its code {}, which Twinlens cannot follow. Save it with torch.export or torch.jit.trace "
      "instead.",
      what);
}

bool is_written_to(const jit::Value* list) {
  return std::ranges::any_of(list->uses(), [](const jit::Use& use) {
    const c10::FunctionSchema* schema = use.user->maybeSchema();
    return use.offset == 0 && schema != nullptr && schema->is_mutable();
  });
}

PartialValue fold_attribute(const PartialValue& owner, const std::string& name) {
  const IValue object = owner.constant.value_or(IValue());
  if (!object.isObject()) unsupported("reads an attribute of an object that it makes as it runs");
  return PartialValue::of(object.toObjectRef().getAttr(name),
                          owner.path.empty() ? name : owner.path + '.' + name);
}

PartialValue fold_dict(jit::Node* node, const PartialValues& operands) {
  PartialValue result;
  for (std::size_t at = 0; at < operands.size(); at += 2) {
    const IValue key = operands[at].constant.value_or(IValue());
    if (!key.isString() || is_written_to(node->output())) unsupported("fills a dict as it runs");
    result.keys.push_back(key.toStringRef());
    result.items.push_back(operands[at + 1]);
  }
  return result;
}

std::optional<PartialValue> fold_query(const jit::Node* node, const PartialValues& operands) {
  const c10::Symbol kind = node->kind();
  if (operands.empty()) return std::nullopt;
  const PartialValue& first = operands[0];
  const std::optional<IValue> second = operands.back().constant;
  if ((kind == jit::aten::__is__ || kind == jit::aten::__isnot__) && !first.is_optional && second &&
      second->isNone()) {
    return PartialValue::of((first.constant && first.constant->isNone()) ==
                            (kind == jit::aten::__is__));
  }
  if (!first.is_sequence()) return std::nullopt;
  if (kind == jit::aten::len) return PartialValue::of(std::ssize(first.items));
  if ((kind != jit::prim::TupleIndex && kind != jit::aten::__getitem__) || !second) {
    return std::nullopt;
  }
  std::int64_t index =
      second->isString() ? std::ranges::find(first.keys, second->toStringRef()) - first.keys.begin()
                         : second->toInt();
  if (index < 0) index += std::ssize(first.items);
  if (index < 0 || index >= std::ssize(first.items)) return std::nullopt;
  return first.items[static_cast<std::size_t>(index)];
}

std::optional<PartialValues> fold_operator(const jit::Node* node, const PartialValues& operands) {
  const c10::FunctionSchema* schema = node->maybeSchema();
  if (schema == nullptr || schema->is_mutable() || node->hasSideEffects() ||
      !is_operator_allowed(schema->name()) ||
      std::ranges::any_of(node->outputs(), [](const jit::Value* output) {
        return contains_tensor(output->type());
      })) {
    return std::nullopt;
  }
  jit::Stack stack;
  for (std::size_t at = 0; at < operands.size(); ++at) {
    const std::optional<IValue> value = plain_value(operands[at], node->input(at)->type());
    if (!value) return std::nullopt;
    stack.push_back(*value);
  }
  if (schema->is_vararg()) stack.emplace_back(std::ssize(operands));
  try {
    node->getOperator().getOperation(node)(stack);
  } catch (const std::exception&) {
    return std::nullopt;  // Leave the error to run time: no sample may ever reach this node.
  }
  PartialValues results;
  for (const IValue& result : stack) results.push_back(PartialValue::of(result));
  return results;
}

}  // namespace twinlens::script
