#include "core/graph/types.h"

#include <magic_enum/magic_enum.hpp>

#include <algorithm>

namespace twinlens {
namespace {

enum class Category : std::uint8_t { Other, Quantized, Real, Complex };

struct DTypeInfo {
  std::string_view name;
  std::size_t size = 0;
  Category category = Category::Other;
};

DTypeInfo info_of(DType dtype) {
  switch (dtype) {
    case DType::Bool:
      return {"bool", 1};
    case DType::UInt8:
      return {"uint8", 1};
    case DType::UInt16:
      return {"uint16", 2};
    case DType::UInt32:
      return {"uint32", 4};
    case DType::UInt64:
      return {"uint64", 8};
    case DType::Int8:
      return {"int8", 1};
    case DType::Int16:
      return {"int16", 2};
    case DType::Int32:
      return {"int32", 4};
    case DType::Int64:
      return {"int64", 8};
    case DType::QUInt8:
      return {"quint8", 1, Category::Quantized};
    case DType::QInt8:
      return {"qint8", 1, Category::Quantized};
    case DType::QInt32:
      return {"qint32", 4, Category::Quantized};
    case DType::QUInt4x2:
      return {"quint4x2", 1, Category::Quantized};
    case DType::Float8E4M3FN:
      return {"float8_e4m3fn", 1, Category::Real};
    case DType::Float8E4M3FNUZ:
      return {"float8_e4m3fnuz", 1, Category::Real};
    case DType::Float8E5M2:
      return {"float8_e5m2", 1, Category::Real};
    case DType::Float8E5M2FNUZ:
      return {"float8_e5m2fnuz", 1, Category::Real};
    case DType::Float8E8M0FNU:
      return {"float8_e8m0fnu", 1, Category::Real};
    case DType::Float16:
      return {"float16", 2, Category::Real};
    case DType::BFloat16:
      return {"bfloat16", 2, Category::Real};
    case DType::Float32:
      return {"float32", 4, Category::Real};
    case DType::Float64:
      return {"float64", 8, Category::Real};
    case DType::Complex32:
      return {"complex32", 4, Category::Complex};
    case DType::Complex64:
      return {"complex64", 8, Category::Complex};
    case DType::Complex128:
      return {"complex128", 16, Category::Complex};
    case DType::Unknown:
      break;
  }
  return {"unknown", 0};
}

}  // namespace

std::string_view dtype_name(DType dtype) { return info_of(dtype).name; }

DType dtype_named(std::string_view name) {
  for (const DType dtype : magic_enum::enum_values<DType>()) {
    if (dtype_name(dtype) == name) return dtype;
  }
  return DType::Unknown;
}

std::size_t element_size(DType dtype) { return info_of(dtype).size; }

bool is_floating(DType dtype) {
  return info_of(dtype).category == Category::Real || is_complex(dtype);
}

bool is_complex(DType dtype) { return info_of(dtype).category == Category::Complex; }

bool is_quantized_dtype(DType dtype) { return info_of(dtype).category == Category::Quantized; }

bool may_equal(const Shape& a, const Shape& b) {
  return std::ranges::equal(a, b, [](const Dim& x, const Dim& y) {
    return !x.is_fixed() || !y.is_fixed() || x.size == y.size;
  });
}

std::string shape_text(const Shape& shape, std::string_view times) {
  if (shape.empty()) return "scalar";
  std::string text;
  for (const Dim& dim : shape) {
    if (!text.empty()) text += times;
    text += dim.is_fixed() ? std::to_string(dim.size) : '(' + dim.symbol + ')';
  }
  return text;
}

std::string shape_text(std::span<const std::int64_t> sizes) {
  Shape shape;
  for (const std::int64_t size : sizes) shape.push_back({size});
  return shape_text(shape);
}

}  // namespace twinlens
