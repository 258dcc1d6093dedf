#include "core/diagram/stage.h"

#include "core/diagram/metrics.h"

namespace twinlens {
namespace {

// Each costs a layout.
constexpr int most_tries = 24;

// The open module whose closing does most for the width, at the deepest level that is too wide;
// `none` if that would hide a good part of the model.
std::size_t module_to_close(const Stage& stage, double widest) {
  const Outline& outline = *stage.outline;
  std::size_t group = 0;
  for (double room = widest;; room -= 2 * metrics::frame_padding) {
    const Tile* broadest = nullptr;
    for (const Item child : outline.groups[group].children) {
      const Tile* tile = stage.drawing->tile_showing(outline, child);
      if (tile->is_frame && (broadest == nullptr || tile->area.width > broadest->area.width)) {
        broadest = tile;
      }
    }
    if (broadest == nullptr) break;
    group = broadest->item.index;
    if (broadest->area.width <= room) break;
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
    // Of several modules that are as wide, only the last to close makes a difference.
    if (tried.drawing->width < narrowest.drawing->width) narrowest = tried;
  }
  return narrowest;
}

}  // namespace twinlens
