// The sizes of a drawing's parts, in pixels at a zoom of 1. Layout and painting must agree on them.
#pragma once

#include <algorithm>

#include "core/diagram/outline.h"

namespace twinlens::sizes {

inline constexpr double block_width = 224;  // Of every card.
inline constexpr double header = 24;        // The height of a card's title line.
inline constexpr double row = 21;           // The height of one node's row.
inline constexpr double weight_line = 13;   // Added to the row of an operator that has weights.
inline constexpr double stub_row = 16;      // The height of a line that names undrawn links.
inline constexpr double padding = 4;        // Inside a card.
inline constexpr double wire_label_room =
    16;  // Along a wire, for a quantizer's diamond and labels.
inline constexpr double closed_body = 2 * row;  // The height of a closed group's summary.
inline constexpr double frame_title = 22;       // The height of an open group's title bar.
inline constexpr double frame_padding = 12;     // Left and right of an open group's contents.

// The height of one row of a block, including the line that describes a node's weight.
inline double row_height(const Outline& outline, const Sides<std::size_t>& nodes) {
  const bool weighted = std::ranges::any_of(both_sides, [&](Side side) {
    if (nodes[side] == none) return false;
    const NodeInfo& node = outline.model(side).nodes[nodes[side]];
    return !node.weights.empty() && node.metatype != Metatype::Normalisation &&
           node.metatype != Metatype::Quantize;
  });
  return weighted ? row + weight_line : row;
}

// The height that a card needs for its incoming stubs; the same in both panes.
inline double stubs_above(const ItemInfo& member) {
  return member.stubs[Reference].sources.empty() && member.stubs[Candidate].sources.empty()
             ? 0
             : stub_row;
}

// The height that a card needs for its outgoing stubs; the same in both panes.
inline double stubs_below(const ItemInfo& member) {
  return member.stubs[Reference].readers + member.stubs[Candidate].readers == 0 ? 0 : stub_row;
}

}  // namespace twinlens::sizes
