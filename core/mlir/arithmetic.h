// Writes Python's arithmetic on sizes as the Torch dialect's scalar operations.
#pragma once

#include "core/mlir/body_builder.h"

namespace twinlens::mlir {

// Writes a scalar operator such as "_operator::add", and returns its result. Throws Error if the
// dialect has no equivalent.
MlirValue write_arithmetic(BodyBuilder& body, const std::string& op, MlirValues operands);

}  // namespace twinlens::mlir
