// Records the types of tensors as a model runs, for files that do not store them.
#pragma once

#include <ATen/core/Tensor.h>

#include "core/graph/graph.h"
#include "core/results/model_info.h"

namespace twinlens {

// Adds the tensor's data type and shape under the value's name, unless the file gives them.
void record_type(TypesByName& seen, const Value& value, const at::Tensor& tensor);

// Adds the types that another thread has seen.
void merge_types(TypesByName& seen, const TypesByName& other);

}  // namespace twinlens
