// Makes a float32 model one that is simulated in a 16-bit float type.
#pragma once

#include "core/graph/model.h"

namespace twinlens {

// Rounds the model's weights, and changes its values' types. The interpreter then runs it as
// narrowing.h says.
void narrow(Model& model, DType type);

// The largest finite number of float16 or bfloat16.
double largest_number(DType type);

}  // namespace twinlens
