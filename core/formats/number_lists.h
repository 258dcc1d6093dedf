// Turns Python's lists of numbers into tensors.
#pragma once

#include <span>

#include "core/formats/torch_save.h"

namespace twinlens {

// A tensor of these numbers: of int64 if they are all `whole`, and otherwise of float64.
StoredTensor tensor_of(std::span<const double> numbers, std::vector<std::int64_t> sizes,
                       bool whole);

// The value as one tensor: a tensor, a number, or numbers in nested lists of equal length.
std::optional<StoredTensor> as_tensor(const SavedValue& saved);

// The same tree, with a tensor for each such list below its root.
SavedValue with_lists_as_tensors(SavedValue saved);

}  // namespace twinlens
