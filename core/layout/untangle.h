// Removes wire crossings that dot cannot see. dot treats a box as a point, so wires that meet an
// expanded module at different places may cross needlessly.
#pragma once

#include <vector>
#include "core/layout/pieces.h"

namespace twinlens {

// Takes the x of each vertex's centre, and returns the positions after swapping neighbours of equal
// width wherever that reduces crossings.
std::vector<double> untangled(const Piece& piece, std::vector<double> xs);

}  // namespace twinlens
