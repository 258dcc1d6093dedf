// How MLIR's Torch dialect spells types, strings and sizes.
#pragma once

#include <optional>
#include "core/graph/types.h"

namespace twinlens::mlir {

// The text in double quotes, with special characters escaped as MLIR requires.
std::string string_literal(std::string_view text);

// MLIR's name for an element type, such as "f32". Throws Error for a type that the dialect lacks.
std::string element_type(DType dtype);

// The dialect's type for a tensor, such as "!torch.vtensor<[2,?],f32>".
std::string tensor_type(const TensorType& type);

// The shape as an affine map from its size symbols, whose names are appended to `symbols`. Returns
// nothing if a size is not an affine expression.
std::optional<std::string> shape_map(const Shape& shape, std::vector<std::string>& symbols);

// Whether the dialect has an operator with this name, such as "aten.add.Tensor", and this number of
// operands.
bool is_in_dialect(const std::string& name, std::size_t operands);

}  // namespace twinlens::mlir
