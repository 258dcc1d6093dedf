// The sizes of a drawing's parts, in pixels at a zoom of 1. Layout and painting must agree on them.
#pragma once

#include "core/diagram/outline.h"

namespace twinlens::sizes {

inline constexpr double block_width = 240;  // Of every card.
inline constexpr double header = 23;        // The height of a card's title line.
inline constexpr double row = 19;           // The height of one node's row.
inline constexpr double change_row = 17;    // The height of a line that says what changed.
inline constexpr double stub_row = 16;      // The height of a line that names undrawn links.
inline constexpr double padding = 4;        // Inside a card.
// Along a wire, for a quantizer's diamond and labels.
inline constexpr double wire_label_room = 15;
inline constexpr double mix_bar = 10;        // The height of a closed group's bar of colours.
inline constexpr double frame_title = 20;    // The height of an open group's title bar.
inline constexpr double frame_padding = 10;  // Left and right of an open group's contents.
inline constexpr double review_width = 320;  // Of a card in a review, which shows its whole name.
inline constexpr double review_gap = 20;     // The height of a line for blocks that are left out.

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

// The size of the card of a block or of a closed group, with or without its lines for stubs.
inline Box card_box(const Outline& outline, Item item, bool has_stubs) {
  const ItemInfo& member = outline.item_info(item);
  Box box{.width = block_width,
          .height = header + (change_row * static_cast<double>(member.changes.size())),
          .below = wire_label_room};
  if (has_stubs) box.height += stubs_above(member) + stubs_below(member);
  if (item.is_group) {
    box.height += row + mix_bar + padding;
    return box;
  }
  const Block& block = outline.blocks[item.index];
  box.height += row * static_cast<double>(block.rows.size());
  if (!block.rows.empty() || !block.changes.empty()) box.height += padding;
  if (block.quantizer_above != Sides<std::size_t>{none, none}) box.above = wire_label_room;
  return box;
}

}  // namespace twinlens::sizes
