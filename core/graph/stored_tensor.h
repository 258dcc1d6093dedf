// Describes tensor data in a file or in memory, without depending on LibTorch.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "core/graph/types.h"

namespace twinlens {

// A view of read-only memory that also keeps the memory alive. Copies share the memory.
struct Bytes {
  std::shared_ptr<const void> owner;  // Whatever owns the memory, such as a file mapping.
  std::string_view view;

  // Takes ownership of `content`, and returns a view of all of it.
  static Bytes holding(std::string content);
};

// A tensor as a strided view of raw bytes, with the same layout rules as in PyTorch.
struct StoredTensor {
  DType dtype = DType::Unknown;
  std::vector<std::int64_t> sizes;
  std::vector<std::int64_t> strides;  // In elements.
  std::int64_t offset = 0;  // The position of the first element in `storage`, in elements.
  Bytes storage;
  bool is_big_endian = false;
  std::vector<StoredTensor> sparse_parts;  // For a sparse COO tensor: its indices and its values.
  // A c10::IValue, for data that only LibTorch can represent, such as packed weights or a quantized
  // tensor. If it is set, operators receive it, and the other fields only describe it.
  std::shared_ptr<const void> boxed;
};

// The strides of a contiguous tensor: row-major, or column-major if `first_is_fastest`. Throws
// Damaged if the number of elements overflows.
std::vector<std::int64_t> dense_strides(const std::vector<std::int64_t>& sizes,
                                        bool first_is_fastest = false);

// Throws Damaged unless the tensor has a plain element type, valid sizes and strides, and every
// element inside its storage. `what` names the tensor in the message.
void check_extent(const StoredTensor& tensor, std::string_view what);

}  // namespace twinlens
