#include "core/analysis/seen_types.h"

#include "core/runtime/tensors.h"

namespace twinlens {
namespace {

// A size that differs between samples becomes dynamic. If the data type or the number of axes
// differs, the type is unknown again.
void add_type(TypesByName& seen, const std::string& name, const TensorType& type) {
  TensorType& known = seen.try_emplace(name, type).first->second;
  if (!type.has_shape || known.dtype != type.dtype || known.shape.size() != type.shape.size()) {
    known = {.has_shape = false};
  }
  for (std::size_t axis = 0; axis < known.shape.size(); ++axis) {
    if (known.shape[axis] != type.shape[axis]) known.shape[axis] = {.symbol = "varies"};
  }
}

}  // namespace

void record_type(TypesByName& seen, const Value& value, const at::Tensor& tensor) {
  if (!value.type || value.type->has_shape || !tensor.defined() || tensor.is_nested()) return;
  TensorType type{.dtype = dtype_of(tensor.scalar_type())};
  for (const std::int64_t size : tensor.sizes()) type.shape.push_back({size});
  add_type(seen, value.name, type);
}

void merge_types(TypesByName& seen, const TypesByName& other) {
  for (const auto& [name, type] : other) add_type(seen, name, type);
}

}  // namespace twinlens
