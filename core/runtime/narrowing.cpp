#include "core/runtime/narrowing.h"

#include <algorithm>
#include <limits>
#include <map>

#include <set>
#include "core/ops/arguments.h"
#include "core/runtime/narrow_model.h"
#include "core/runtime/tensors.h"

namespace twinlens {
namespace {

constexpr float lowest_float = std::numeric_limits<float>::lowest();

c10::IValue for_tensors(const c10::IValue& value, c10::ScalarType type,
                        const std::function<at::Tensor(const at::Tensor&)>& convert) {
  const auto one = [&](const at::Tensor& tensor) {
    const bool applies =
        tensor.defined() && tensor.scalar_type() == type && tensor.layout() == at::kStrided;
    return applies ? convert(tensor) : tensor;
  };
  if (value.isTensor()) return one(value.toTensor());
  if (!value.isTensorList()) return value;
  std::vector<at::Tensor> tensors = value.toTensorVector();
  std::ranges::transform(tensors, tensors.begin(), one);
  return tensors;
}

c10::IValue widened(const c10::IValue& value, DType type, bool may_be_mask) {
  return for_tensors(value, scalar_type(type), [&](const at::Tensor& tensor) {
    const at::Tensor wide = tensor.to(at::kFloat);
    return may_be_mask ? wide.masked_fill_(tensor.eq(-largest_number(type)), lowest_float) : wide;
  });
}

// Rounds a float32 tensor, or each in a list, and leaves anything else alone. An attention mask's
// fill value becomes the type's lowest number, and not minus infinity.
c10::IValue narrowed(const c10::IValue& value, DType type) {
  return for_tensors(value, at::kFloat, [&](const at::Tensor& tensor) {
    const at::Tensor is_mask = tensor.le(lowest_float / 2).logical_and_(tensor.ge(lowest_float));
    return tensor.to(scalar_type(type)).masked_fill_(is_mask, -largest_number(type));
  });
}

}  // namespace

double largest_number(DType type) {
  return type == DType::Float16 ? static_cast<double>(std::numeric_limits<c10::Half>::max())
                                : static_cast<double>(std::numeric_limits<c10::BFloat16>::max());
}

Stack run_narrowed(const Node& node, DType type, const ValueLookup& lookup,
                   const std::function<Stack(const ValueLookup&)>& run) {
  const std::vector<ValueId> written = written_operands(node);
  // A view must go on sharing its operand's memory, and a table is too large to widen for a few
  // rows.
  const bool is_view =
      written.empty() && std::ranges::any_of(node.arguments, &NamedArgument::is_aliased);
  const Metatype metatype = node.info.metatype;
  const bool is_layer = metatype == Metatype::Linear || metatype == Metatype::Convolution;
  const bool is_lookup = metatype == Metatype::Embedding &&
                         (node.op == "aten::embedding" || node.op == "onnx::Gather");
  std::map<ValueId, c10::IValue> wide;
  Stack results = run([&](ValueId id) {
    if (is_view || is_lookup) return lookup(id);
    if (!wide.contains(id)) wide[id] = widened(lookup(id), type, !is_layer);
    return wide[id];
  });
  for (const ValueId id : written) {
    const c10::IValue target = lookup(id);
    if (!target.isTensor() || !wide[id].isTensor() || wide[id].is(target)) continue;
    target.toTensor().copy_(narrowed(wide[id], type).toTensor());
    for (c10::IValue& result : results) {
      if (result.is(wide[id])) result = target;
    }
  }
  for (c10::IValue& result : results) result = narrowed(result, type);
  return results;
}

void narrow(Model& model, DType type) {
  model.narrow_type = type;
  if (model.float_type == DType::Float32) model.float_type = type;
  for (Value& value : model.graph.values) {
    if (value.type && value.type->dtype == DType::Float32) value.type->dtype = type;
  }
  // Sizes are computed in the file's own types.
  std::set<ValueId> for_sizes;
  for (const Node& node : model.graph.nodes) {
    if (node.role != Role::ShapeArithmetic || node.info.metatype == Metatype::Shape) continue;
    for (const ValueId id : node.operands()) for_sizes.insert(id);
  }
  // Tied weights stay tied.
  std::map<
      std::tuple<const char*, std::int64_t, std::vector<std::int64_t>, std::vector<std::int64_t>>,
      StoredTensor>
      done;
  for (auto& [id, stored] : model.state) {
    if (for_sizes.contains(id)) continue;
    if (stored.dtype != DType::Float32 || stored.boxed || !stored.sparse_parts.empty()) continue;
    const auto [known, is_new] =
        done.try_emplace({stored.storage.view.data(), stored.offset, stored.sizes, stored.strides});
    if (is_new) known->second = stored_from(narrowed(view_of(stored), type).toTensor());
    stored = known->second;
  }
}

}  // namespace twinlens
