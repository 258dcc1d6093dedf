#include "core/runtime/tensors.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>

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

at::Tensor view_of(const StoredTensor& stored) {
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
  } else {  // An archive that was zipped again loses its alignment.
    storage = at::empty({count}, options);
    std::memcpy(storage.data_ptr(), bytes.data(), storage.nbytes());
  }
  return storage.as_strided(stored.sizes, stored.strides, stored.offset);
}

}  // namespace twinlens
