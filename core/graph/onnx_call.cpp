#include "core/graph/onnx_call.h"

#include <algorithm>
#include <array>

namespace twinlens {
namespace {

using enum DType;

// By ONNX's number. Strings are 8, and the types of fewer than 8 bits are 21 to 23, 25 and 26.
constexpr std::array element_types{
    Unknown,   Float32,    UInt8,    Int8,          UInt16,         Int16,      Int32,
    Int64,     Unknown,    Bool,     Float16,       Float64,        UInt32,     UInt64,
    Complex64, Complex128, BFloat16, Float8E4M3FN,  Float8E4M3FNUZ, Float8E5M2, Float8E5M2FNUZ,
    UInt8,     Int8,       UInt8,    Float8E8M0FNU, UInt8,          Int8};

}  // namespace

DType dtype_of_onnx(int element_type) {
  return element_type < 0 || element_type >= std::ssize(element_types)
             ? Unknown
             : element_types[static_cast<std::size_t>(element_type)];
}

int onnx_element_type(DType dtype) {
  if (dtype == QUInt8) dtype = UInt8;
  if (dtype == QInt8) dtype = Int8;
  const auto* found = std::ranges::find(element_types, dtype);
  return found == element_types.end() ? 0 : static_cast<int>(found - element_types.begin());
}

}  // namespace twinlens
