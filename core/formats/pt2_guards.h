// Reads the guards of a .pt2 file: Python expressions about the sizes of the model's inputs.
#pragma once

#include <string_view>

#include "core/graph/model.h"

namespace twinlens::pt2 {

// Adds a guard such as "L['x'].size()[0] % 3 == 0" to the model, whose inputs must have been read.
// The code is parsed as arithmetic, and never run as Python. A guard that uses anything else adds a
// warning instead.
void add_guard(std::string_view code, Model& model);

}  // namespace twinlens::pt2
