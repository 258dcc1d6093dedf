// dot takes a box for a point, so wires that meet an open module at different places may cross for
// no reason. This trades neighbours of one width where that leaves fewer crossings.
#pragma once

#include <vector>
#include "core/layout/pieces.h"

namespace twinlens {

std::vector<double> untangled(const Piece& piece, std::vector<double> xs);

}  // namespace twinlens
