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
};

// Throws Damaged unless every element lies inside the storage. `what` names the tensor.
void check_extent(const StoredTensor& tensor, std::string_view what);

}  // namespace twinlens
