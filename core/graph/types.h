// Element types and shapes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace twinlens {

// A tensor's element type, as in torch.dtype.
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
  QUInt8,  // The four Q types belong to PyTorch's quantized tensors, which carry their scales.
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

// The type's name as Python spells it after "torch.", such as "float32".
std::string_view dtype_name(DType dtype);

// The type that `dtype_name` gives this name, or Unknown if there is none.
DType dtype_named(std::string_view name);

// The size of one element in bytes; 0 for Unknown.
std::size_t element_size(DType dtype);

// Whether the type is floating-point, of any width. Unlike in PyTorch, complex types count too.
bool is_floating(DType dtype);

// Whether the type is int8 or uint8.
inline bool is_byte(DType dtype) { return dtype == DType::Int8 || dtype == DType::UInt8; }

// Whether the type is complex32, complex64 or complex128.
bool is_complex(DType dtype);

// Whether the type belongs to PyTorch's quantized tensors, as qint8 does and int8 does not.
bool is_quantized_dtype(DType dtype);

// The size of one axis of a tensor: either fixed, or dynamic and given by an expression.
struct Dim {
  std::int64_t size = 0;  // 0 if the size is dynamic.
  std::string symbol;     // A dynamic size's expression, such as "s0" or "2*s0"; otherwise empty.

  bool is_fixed() const { return symbol.empty(); }
  bool operator==(const Dim&) const = default;
};

// The sizes of a tensor's axes. A scalar has none.
using Shape = std::vector<Dim>;

// What a model's file says about a tensor before the model runs.
struct TensorType {
  DType dtype = DType::Unknown;
  Shape shape;
  bool has_shape = true;   // False in TorchScript, and in ONNX where none is inferred.
  bool is_sparse = false;  // The tensor has the sparse COO layout.
};

// Whether two shapes can be equal at run time. A dynamic size matches any size, since two exports
// name their symbols differently.
bool may_equal(const Shape& a, const Shape& b);

// The shape for display: "8x64", "(s0)x64" or "scalar". `times` stands between the sizes.
std::string shape_text(const Shape& shape, std::string_view times = "x");
std::string shape_text(std::span<const std::int64_t> sizes);

}  // namespace twinlens
