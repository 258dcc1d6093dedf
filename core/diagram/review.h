// Lays out only what a reviewer must see, as a text diff shows only the changed lines and their
// neighbours.
#pragma once

#include <set>

#include "core/diagram/drawing.h"

namespace twinlens {

// Draws the blocks that were edited or that a finding blames, and the blocks in `noted`. Each has
// the block before and after it as context, and a `Drawing::Gap` says what lies between. A
// candidate with nothing of that kind shows its quantized and fused layers. Throws Cancelled.
Drawing review_drawing(const Outline& outline, const std::set<std::size_t>& noted,
                       const Progress& progress = {});

}  // namespace twinlens
