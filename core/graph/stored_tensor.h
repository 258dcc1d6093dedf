// A tensor as it lies in a file, described without LibTorch.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "core/graph/types.h"

namespace twinlens {

// Read-only memory, alive for as long as any copy of this is.
struct Bytes {
  std::shared_ptr<const void> owner;
  std::string_view view;

  static Bytes holding(std::string content);
};

struct StoredTensor {
  DType dtype = DType::Unknown;
  std::vector<std::int64_t> sizes;
  std::vector<std::int64_t> strides;
  std::int64_t offset = 0;  // In elements.
  Bytes storage;
  bool is_big_endian = false;
  std::vector<StoredTensor> sparse_parts;  // For a COO tensor: its indices and its values.
  // What only LibTorch can hold, such as packed weights: a c10::IValue. The rest describes it.
  std::shared_ptr<const void> boxed;
};

// The strides of a dense tensor whose last axis, or else whose first, varies fastest.
std::vector<std::int64_t> dense_strides(const std::vector<std::int64_t>& sizes,
                                        bool first_is_fastest = false);

// Throws Damaged unless every element lies inside the storage. `what` names the tensor.
void check_extent(const StoredTensor& tensor, std::string_view what);

}  // namespace twinlens
