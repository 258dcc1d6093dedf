// Element types and shapes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace twinlens {

enum class DType : std::uint8_t {
  Unknown,
  Bool,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Int8,
  Int16,
  Int32,
  Int64,
  QUInt8,  // These four are of quantized tensors, which carry their scales.
  QInt8,
  QInt32,
  QUInt4x2,
  Float8E4M3FN,
  Float8E4M3FNUZ,
  Float8E5M2,
  Float8E5M2FNUZ,
  Float8E8M0FNU,
  Float16,
  BFloat16,
  Float32,
  Float64,
  Complex32,
  Complex64,
  Complex128,
};

// As Python spells it after "torch.".
std::string_view dtype_name(DType dtype);
DType dtype_named(std::string_view name);
std::size_t element_size(DType dtype);
constexpr bool is_floating(DType dtype) { return dtype >= DType::Float8E4M3FN; }

// A fixed size, or an expression such as "s0" or "2*s0".
struct Dim {
  std::int64_t size = 0;
  std::string symbol;

  bool is_fixed() const { return symbol.empty(); }
  bool operator==(const Dim&) const = default;
};

using Shape = std::vector<Dim>;

struct TensorType {
  DType dtype = DType::Unknown;
  Shape shape;
  bool has_shape = true;  // A TorchScript file knows neither shapes nor types before a run.
  bool is_sparse = false;
};

// Whether two shapes can be equal at run time. Two exports name their symbols differently.
bool may_equal(const Shape& a, const Shape& b);

// "8x64", or "scalar".
std::string shape_text(const Shape& shape);
std::string shape_text(std::span<const std::int64_t> sizes);

}  // namespace twinlens
