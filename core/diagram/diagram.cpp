#include "core/diagram/diagram.h"

#include "core/diagram/metrics.h"

namespace twinlens {
namespace {

// How many modules are closed at most in search of a narrow drawing. Each try costs a layout.
constexpr int most_tries = 24;

// Picks the open module to close next: follows the widest frames inwards, and stops at the first
// that fits by itself or has no open child. Returns `none` if closing that module would hide more
// than half of the blocks.
std::size_t module_to_close(const Stage& stage, double widest) {
  const Outline& outline = *stage.outline;
  std::size_t group = 0;
  for (double room = widest;; room -= 2 * metrics::frame_padding) {
    const Tile* widest_frame = nullptr;
    for (const Item child : outline.groups[group].children) {
      const Tile* tile = stage.drawing->tile_showing(outline, child);
      if (tile->is_frame &&
          (widest_frame == nullptr || tile->area.width > widest_frame->area.width)) {
        widest_frame = tile;
      }
    }
    if (widest_frame == nullptr) break;
    group = widest_frame->item.index;
    if (widest_frame->area.width <= room) break;
  }
  const Group& chosen = outline.groups[group];
  return 2 * (chosen.end - chosen.begin) > outline.blocks.size() ? none : group;
}

}  // namespace

Stage Stage::of(std::shared_ptr<const Report> report, const Presentation& presentation) {
  const auto outline = std::make_shared<const Outline>(std::move(report), presentation);
  return {.outline = outline, .drawer = std::make_shared<Drawer>(outline)};
}

Stage Stage::drawn(Expansion open, const Progress& progress) const {
  auto result = std::make_shared<const Drawing>(drawer->draw(open, progress));
  return {outline, std::move(open), std::move(result), drawer};
}

Stage Stage::drawn_within(std::size_t most_items, double widest, const Progress& progress) const {
  Stage tried = drawn(expansion_for(*outline, most_items), progress);
  Stage narrowest = tried;
  for (int tries = 0; tries < most_tries && tried.drawing->width > widest; ++tries) {
    const std::size_t group = module_to_close(tried, widest);
    if (group == none) break;
    tried.expansion[group] = false;
    tried = drawn(tried.expansion, progress);
    // Where several modules are equally wide, the drawing narrows only once all are closed. So keep
    // trying, but keep a result only if it is narrower.
    if (tried.drawing->width < narrowest.drawing->width) narrowest = tried;
  }
  return narrowest;
}

}  // namespace twinlens
