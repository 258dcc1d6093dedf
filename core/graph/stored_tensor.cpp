#include "core/graph/stored_tensor.h"

#include <algorithm>

#include "core/base/error.h"

namespace twinlens {

Bytes Bytes::holding(std::string content) {
  auto owner = std::make_shared<const std::string>(std::move(content));
  return {owner, *owner};
}

std::vector<std::int64_t> dense_strides(const std::vector<std::int64_t>& sizes,
                                        bool first_is_fastest) {
  std::vector<std::int64_t> strides(sizes.size());
  std::int64_t stride = 1;
  for (std::size_t step = 0; step < sizes.size(); ++step) {
    const std::size_t axis = first_is_fastest ? step : sizes.size() - 1 - step;
    strides[axis] = stride;
    if (__builtin_mul_overflow(stride, sizes[axis], &stride)) {
      fail<Damaged>("a tensor in it has impossible sizes");
    }
  }
  return strides;
}

void check_extent(const StoredTensor& tensor, std::string_view what) {
  const auto negative = [](std::int64_t number) { return number < 0; };
  if (tensor.dtype == DType::Unknown || is_quantized_dtype(tensor.dtype)) {
    fail(
        "{} has an element type that Twinlens does not read. Save it as a plain integer or "
        "floating-point type.",
        what);
  }
  if (tensor.sizes.size() != tensor.strides.size() || tensor.offset < 0 ||
      std::ranges::any_of(tensor.sizes, negative) ||
      std::ranges::any_of(tensor.strides, negative)) {
    fail<Damaged>("{} has impossible sizes or strides", what);
  }
  if (std::ranges::count(tensor.sizes, 0) > 0) return;

  // Counted in doubles, which cannot overflow and are exact for any size that a file could hold.
  auto elements = static_cast<double>(tensor.offset) + 1;
  for (std::size_t axis = 0; axis < tensor.sizes.size(); ++axis) {
    elements +=
        static_cast<double>(tensor.sizes[axis] - 1) * static_cast<double>(tensor.strides[axis]);
  }
  const double needed = elements * static_cast<double>(element_size(tensor.dtype));
  if (needed > static_cast<double>(tensor.storage.view.size())) {
    fail<Damaged>("{} needs {:.0f} bytes, but the file holds {} for it", what, needed,
                  tensor.storage.view.size());
  }
}

}  // namespace twinlens
