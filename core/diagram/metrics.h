// The sizes of a drawing's parts, in pixels at a zoom of 1. Layout and painting must agree on them.
#pragma once

#include <algorithm>

#include "core/diagram/outline.h"

namespace twinlens::metrics {

inline constexpr double block_width = 224;
inline constexpr double header = 24;
inline constexpr double row = 21;
inline constexpr double weight_line = 13;  // Added to the row of an operator that has weights.
inline constexpr double stub_row = 16;
inline constexpr double padding = 4;
inline constexpr double mark_room = 16;  // On a wire: for a quantizer's mark and the shape.
inline constexpr double closed_body = 2 * row;
inline constexpr double frame_title = 22;
inline constexpr double frame_padding = 12;

inline double row_height(const Outline& outline, const Sides<std::size_t>& nodes) {
  const bool weighted = std::ranges::any_of(both_sides, [&](Side side) {
    if (nodes[side] == none) return false;
    const NodeInfo& node = outline.model(side).nodes[nodes[side]];
    return !node.weights.empty() && node.metatype != "normalisation" && node.metatype != "quantize";
  });
  return weighted ? row + weight_line : row;
}

inline double stubs_above(const Member& member) {
  return member.stubs[Reference].sources.empty() && member.stubs[Candidate].sources.empty()
             ? 0
             : stub_row;
}

inline double stubs_below(const Member& member) {
  return member.stubs[Reference].readers + member.stubs[Candidate].readers == 0 ? 0 : stub_row;
}

}  // namespace twinlens::metrics
