// Python's arithmetic on sizes, in the dialect's operators on numbers.
#pragma once

#include "core/mlir/code.h"

namespace twinlens::mlir {

// Throws Error for an operator that is none of those.
Ssa write_arithmetic(Code& code, const std::string& op, Ssas operands);

}  // namespace twinlens::mlir
