#include "core/runtime/tensors.h"

#include <ATen/ops/_validate_sparse_coo_tensor_args.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/sparse_coo_tensor.h>

#include <array>
#include <cstring>

#include "core/base/error.h"

namespace twinlens {
namespace {

using Scalar = c10::ScalarType;

constexpr auto scalar_types = std::to_array<std::pair<DType, Scalar>>({
    {DType::Bool, Scalar::Bool},
    {DType::UInt8, Scalar::Byte},
    {DType::UInt16, Scalar::UInt16},
    {DType::UInt32, Scalar::UInt32},
    {DType::UInt64, Scalar::UInt64},
    {DType::Int8, Scalar::Char},
    {DType::Int16, Scalar::Short},
    {DType::Int32, Scalar::Int},
    {DType::Int64, Scalar::Long},
    {DType::QUInt8, Scalar::QUInt8},
    {DType::QInt8, Scalar::QInt8},
    {DType::QInt32, Scalar::QInt32},
    {DType::QUInt4x2, Scalar::QUInt4x2},
    {DType::Float8E4M3FN, Scalar::Float8_e4m3fn},
    {DType::Float8E4M3FNUZ, Scalar::Float8_e4m3fnuz},
    {DType::Float8E5M2, Scalar::Float8_e5m2},
    {DType::Float8E5M2FNUZ, Scalar::Float8_e5m2fnuz},
    {DType::Float8E8M0FNU, Scalar::Float8_e8m0fnu},
    {DType::Float16, Scalar::Half},
    {DType::BFloat16, Scalar::BFloat16},
    {DType::Float32, Scalar::Float},
    {DType::Float64, Scalar::Double},
    {DType::Complex32, Scalar::ComplexHalf},
    {DType::Complex64, Scalar::ComplexFloat},
    {DType::Complex128, Scalar::ComplexDouble},
});

}  // namespace

Scalar scalar_type(DType dtype) {
  for (const auto& [ours, theirs] : scalar_types) {
    if (ours == dtype) return theirs;
  }
  fail("an element type is unknown");
}

DType dtype_of(Scalar type) {
  for (const auto& [ours, theirs] : scalar_types) {
    if (theirs == type) return ours;
  }
  return DType::Unknown;
}

StoredTensor stored_from(const at::Tensor& tensor) {
  const std::string_view bytes(static_cast<const char*>(tensor.storage().data()),
                               tensor.storage().nbytes());
  return {dtype_of(tensor.scalar_type()),
          tensor.sizes().vec(),
          tensor.strides().vec(),
          tensor.storage_offset(),
          {std::make_shared<const at::Tensor>(tensor), bytes}};
}

at::Tensor view_of(const StoredTensor& stored) {
  if (!stored.sparse_parts.empty()) {
    const at::Tensor indices = view_of(stored.sparse_parts[0]);
    const at::Tensor values = view_of(stored.sparse_parts[1]);
    at::_validate_sparse_coo_tensor_args(indices, values, stored.sizes);
    return at::sparse_coo_tensor(indices, values, stored.sizes,
                                 values.options().layout(at::kSparse));
  }
  const std::string_view bytes = stored.storage.view;
  const std::size_t width = element_size(stored.dtype);
  const auto options = at::TensorOptions().dtype(scalar_type(stored.dtype));
  if (bytes.size() < width) return at::empty(stored.sizes, options);
  const auto count = static_cast<std::int64_t>(bytes.size() / width);

  at::Tensor storage;
  if (reinterpret_cast<std::uintptr_t>(bytes.data()) % width == 0) {
    storage = at::from_blob(
        const_cast<char*>(bytes.data()), {count}, [owner = stored.storage.owner](void*) {},
        options);
  } else {  // The data is misaligned, as in an archive that was zipped again, so copy it.
    storage = at::empty({count}, options);
    std::memcpy(storage.data_ptr(), bytes.data(), storage.nbytes());
  }
  at::Tensor view = storage.as_strided(stored.sizes, stored.strides, stored.offset);
  if (!stored.is_big_endian) return view;
  // Swap the byte order. A complex number's two parts are swapped separately.
  const auto word = static_cast<std::int64_t>(view.is_complex() ? width / 2 : width);
  return view.contiguous()
      .reshape({-1})
      .view(at::kByte)
      .reshape({-1, word})
      .flip(1)
      .reshape({-1})
      .view(view.scalar_type())
      .reshape(stored.sizes);
}

}  // namespace twinlens
