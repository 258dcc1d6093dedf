// Reads NumPy's arrays and scalars out of a parsed pickle.
#pragma once

#include <optional>

#include "core/formats/pickle.h"
#include "core/graph/stored_tensor.h"

namespace twinlens {

// The array that this call rebuilds, or nothing for any other call. Throws Damaged if it is
// malformed, and Error if its elements are not numbers.
std::optional<StoredTensor> numpy_array(const Pickle& pickle, const Pickle::Object& call);

}  // namespace twinlens
