// How MLIR's Torch dialect spells types, strings and sizes.
#pragma once

#include <optional>
#include "core/graph/types.h"

namespace twinlens::mlir {

std::string string_literal(std::string_view text);
// "f32". Throws Error for a type that the dialect lacks.
std::string element_type(DType dtype);
// "!torch.vtensor<[2,?],f32>"
std::string tensor_type(const TensorType& type);

// A shape as an affine map from the symbols in it, which are added to `symbols`. Absent where a
// size is no affine expression.
std::optional<std::string> shape_map(const Shape& shape, std::vector<std::string>& symbols);

// Whether the dialect has this operator, "aten.add.Tensor", with so many operands.
bool is_in_dialect(const std::string& name, std::size_t operands);

}  // namespace twinlens::mlir
