#include "core/graph/types.h"

#include <algorithm>
#include <array>

namespace twinlens {
namespace {

struct DTypeRow {
  std::string_view name;
  std::size_t size;
};

// In the order of DType.
constexpr auto dtypes = std::to_array<DTypeRow>({
    {"unknown", 0},        {"bool", 1},
    {"uint8", 1},          {"uint16", 2},
    {"uint32", 4},         {"uint64", 8},
    {"int8", 1},           {"int16", 2},
    {"int32", 4},          {"int64", 8},
    {"quint8", 1},         {"qint8", 1},
    {"qint32", 4},         {"quint4x2", 1},
    {"float8_e4m3fn", 1},  {"float8_e4m3fnuz", 1},
    {"float8_e5m2", 1},    {"float8_e5m2fnuz", 1},
    {"float8_e8m0fnu", 1}, {"float16", 2},
    {"bfloat16", 2},       {"float32", 4},
    {"float64", 8},        {"complex32", 4},
    {"complex64", 8},      {"complex128", 16},
});
static_assert(dtypes.size() == static_cast<std::size_t>(DType::Complex128) + 1);

}  // namespace

std::string_view dtype_name(DType dtype) { return dtypes.at(static_cast<std::size_t>(dtype)).name; }

DType dtype_named(std::string_view name) {
  const auto* row = std::ranges::find(dtypes, name, &DTypeRow::name);
  return row == dtypes.end() ? DType::Unknown : static_cast<DType>(row - dtypes.begin());
}

std::size_t element_size(DType dtype) { return dtypes.at(static_cast<std::size_t>(dtype)).size; }

bool may_equal(const Shape& a, const Shape& b) {
  return std::ranges::equal(a, b, [](const Dim& x, const Dim& y) {
    return !x.is_fixed() || !y.is_fixed() || x.size == y.size;
  });
}

std::string shape_text(const Shape& shape) {
  if (shape.empty()) return "scalar";
  std::string text;
  for (const Dim& dim : shape) {
    if (!text.empty()) text += 'x';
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
