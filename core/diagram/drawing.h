// Places an outline: every visible block, closed module and frame, and the wires between them.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/diagram/outline.h"

namespace twinlens {

// For each group, whether it is open.
using Expansion = std::vector<bool>;

// Opens whole levels, from the top, while no more than about `most_items` are visible.
Expansion expansion_for(const Outline& outline, std::size_t most_items);
Expansion expansion_from(const Outline& outline, const std::vector<std::string>& open_keys);
std::vector<std::string> open_keys(const Outline& outline, const Expansion& expansion);

struct Tile {
  Item item;
  bool is_frame = false;  // An open group.
  Area area;
};

struct Drawing {
  // The tile of the item, or of the closed group that hides it; null outside what was drawn.
  const Tile* tile_showing(const Outline& outline, Item item) const;
  // The innermost. A frame counts only by its title.
  const Tile* tile_at(Point point) const;

  double width = 0;
  double height = 0;
  std::vector<Tile> tiles;  // A frame comes before what it holds.
  std::vector<Wire> wires;  // `arrives_at` is a tile, and never a frame; `net` is the source block.
  std::vector<std::size_t> tile_of_block;
  std::vector<std::size_t> tile_of_group;
};

// Remembers each open group's arrangement, so that opening one redoes only those around it.
class Drawer {
 public:
  explicit Drawer(std::shared_ptr<const Outline> outline);

  // With another `root` than 0, draws that module alone, in its frame. Throws Cancelled.
  Drawing draw(const Expansion& expansion, const Progress& progress = {}, std::size_t root = 0);

 private:
  const Arrangement& arrange(std::size_t index, const Progress& progress);
  Box box_of(Item item, const Progress& progress);
  void place(Item item, Point corner, Drawing& drawing);
  void place_contents(std::size_t group, Point origin, Drawing& drawing);

  std::shared_ptr<const Outline> outline_;
  Expansion expansion_;
  std::vector<std::unique_ptr<Arrangement>> arrangements_;
  Arranger arranger_;
};

}  // namespace twinlens
