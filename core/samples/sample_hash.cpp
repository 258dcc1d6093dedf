#include "core/samples/sample_hash.h"

#include "core/base/overloaded.h"

namespace twinlens {
namespace {

// Adds the elements from `axis` inwards, starting at `offset`. From `dense_axis` inwards they lie
// side by side, `dense_count` of them, and are hashed in one piece.
struct ElementHasher {
  const StoredTensor& tensor;
  std::size_t dense_axis;
  std::int64_t dense_count;

  Hash add(Hash hash, std::size_t axis, std::int64_t offset) const {
    if (axis == dense_axis) {
      const std::size_t width = element_size(tensor.dtype);
      return hash.with(tensor.storage.view.substr(static_cast<std::size_t>(offset) * width,
                                                  static_cast<std::size_t>(dense_count) * width));
    }
    // An expanded axis repeats the same elements.
    const std::int64_t count = tensor.strides[axis] == 0 ? 1 : tensor.sizes[axis];
    for (std::int64_t at = 0; at < count; ++at) {
      hash = add(hash, axis + 1, offset + (at * tensor.strides[axis]));
    }
    return hash;
  }
};

Hash with_tensor(Hash hash, const StoredTensor& tensor) {
  hash = hash.with(dtype_name(tensor.dtype)).with(tensor.is_big_endian);
  bool is_empty = false;
  for (const std::int64_t size : tensor.sizes) {
    hash = hash.with(size);
    is_empty |= size == 0;
  }
  for (const StoredTensor& part : tensor.sparse_parts) hash = with_tensor(hash, part);
  if (is_empty || !tensor.sparse_parts.empty()) return hash;
  std::size_t axis = tensor.sizes.size();
  std::int64_t count = 1;
  for (; axis > 0 && (tensor.sizes[axis - 1] == 1 || tensor.strides[axis - 1] == count); --axis) {
    count *= tensor.sizes[axis - 1];
  }
  return ElementHasher{tensor, axis, count}.add(hash, 0, tensor.offset);
}

}  // namespace

Hash hash_of(const Sample& sample) {
  Hash hash;
  for (const Leaf& leaf : sample) {
    hash = hash.with(leaf.index());
    hash =
        std::visit(Overloaded{[&](std::monostate) { return hash; },
                              [&](const StoredTensor& tensor) { return with_tensor(hash, tensor); },
                              [&](const auto& plain) { return hash.with(plain); }},
                   leaf);
  }
  return hash;
}

}  // namespace twinlens
