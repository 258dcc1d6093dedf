// Lays out an outline: gives a position to every visible card and frame, and to the wires between
// them. Coordinates are pixels at a zoom of 1, and y grows downwards.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/diagram/outline.h"

namespace twinlens {

// For each group of an outline, whether the group is open and so shows its children.
using Expansion = std::vector<bool>;

// Opens whole levels of modules, from the top, while no more than about `most_items` items are
// visible.
Expansion expansion_by_levels(const Outline& outline, std::size_t most_items);
// Opens the top level and the groups with these keys. Unknown keys are ignored.
Expansion expansion_from_keys(const Outline& outline, const std::vector<std::string>& open_keys);
// The keys of the open groups below the top level, for saving a view or carrying it to another
// outline.
std::vector<std::string> open_keys(const Outline& outline, const Expansion& expansion);

// Where one visible item is drawn.
struct Placement {
  Item item;
  bool is_frame = false;  // True for an open group; false for a card.
  Area area;
  bool is_context = false;  // In a review: only the title of a block next to a change.
};

// The geometry of an outline with some groups open. Both panes are painted from one drawing.
struct Drawing {
  // In a review: a line that stands for the blocks that are left out there.
  struct Gap {
    double y = 0;
    std::string text;  // "6 unchanged layers"
  };

  // The item's placement, or that of the closed group that hides the item. Null if the item is
  // outside the module that was drawn.
  const Placement* placement_showing(const Outline& outline, Item item) const;
  // The innermost placement under the point, or null. A frame is hit only on its title bar.
  const Placement* placement_at(Point point) const;

  double width = 0;
  double height = 0;
  bool is_review = false;  // A review has no frames and no stubs, and its cards have whole names.
  std::vector<Gap> gaps;
  std::vector<Placement> placements;  // A frame comes before its contents.
  // A wire's `net` is its source block. Its `arrives_at` is the index of a card in `placements`, or
  // `none` where the wire continues.
  std::vector<Wire> wires;
  std::vector<std::size_t> placement_of_block;  // Into `placements`; `none` if the block is hidden.
  std::vector<std::size_t>
      placement_of_group;  // Into `placements`; `none` if hidden, and for group 0.
};

// Makes drawings of one outline. It caches each open group's layout, so opening or closing a group
// lays out only the enclosing groups again. Use it from one thread at a time.
class DrawingBuilder {
 public:
  explicit DrawingBuilder(std::shared_ptr<const Outline> outline);

  // Lays out the whole model or, if `root` is not 0, only that group in its frame. Throws
  // Cancelled.
  Drawing draw(const Expansion& expansion, const Progress& progress = {}, std::size_t root = 0);

 private:
  struct Counts {
    std::size_t placements = 0;
    std::size_t wires = 0;
  };

  // What an open group that is laid out adds to a drawing.
  Counts count_contents(std::size_t group) const;
  // The layout of an open group's children, from the cache if possible.
  const Arrangement& arrange(std::size_t index, const Progress& progress);
  // The size of the item's card or frame.
  Box box_of(Item item, const Progress& progress);
  // Adds the item to the drawing, with its contents if it is an open group.
  void place(Item item, Point corner, Drawing& drawing);
  void place_contents(std::size_t group, Point origin, Drawing& drawing);

  std::shared_ptr<const Outline> outline_;
  Expansion expansion_;  // The expansion that `arrangements_` is valid for.
  std::vector<std::unique_ptr<Arrangement>> arrangements_;  // By group; null until laid out.
  Arranger arranger_;
};

}  // namespace twinlens
