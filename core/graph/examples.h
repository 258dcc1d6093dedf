// What is known about a sample beyond the model's inputs.
#pragma once

#include <optional>
#include <vector>

#include "core/graph/stored_tensor.h"

namespace twinlens {

// The rows of one sample, along its first axis. Each row is an example.
struct Examples {
  std::vector<std::size_t> numbers;    // Each row's place among the rows of all samples.
  std::optional<StoredTensor> labels;  // With as many rows.
};

}  // namespace twinlens
