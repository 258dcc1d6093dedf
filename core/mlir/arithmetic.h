// Writes Python's arithmetic on sizes as the Torch dialect's scalar operations.
#pragma once

#include "core/mlir/code.h"

namespace twinlens::mlir {

// Writes a scalar operator such as "_operator::add", and returns its result. Throws Error if the
// dialect has no equivalent.
Ssa write_arithmetic(Code& code, const std::string& op, Ssas operands);

}  // namespace twinlens::mlir
