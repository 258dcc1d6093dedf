#include "core/diagram/diagram.h"

#include "core/diagram/sizes.h"

namespace twinlens {
namespace {

// How many modules are closed at most in search of a narrow drawing. Each try costs a layout.
constexpr int most_tries = 24;

// Picks the open module to close next: follows the widest frames inwards, and stops at the first
// that fits by itself or has no open child. Returns `none` if closing that module would hide more
// than half of the blocks.
std::size_t module_to_close(const Diagram& diagram, double widest) {
  const Outline& outline = *diagram.outline;
  std::size_t group = 0;
  for (double room = widest;; room -= 2 * sizes::frame_padding) {
    const Placement* widest_frame = nullptr;
    for (const Item child : outline.groups[group].children) {
      const Placement* placement = diagram.drawing->placement_showing(outline, child);
      if (placement->is_frame &&
          (widest_frame == nullptr || placement->area.width > widest_frame->area.width)) {
        widest_frame = placement;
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

Diagram Diagram::of(std::shared_ptr<const Report> report, const Presentation& presentation) {
  const auto outline = std::make_shared<const Outline>(std::move(report), presentation);
  return {.outline = outline, .builder = std::make_shared<DrawingBuilder>(outline)};
}

Diagram Diagram::drawn(Expansion open, const Progress& progress) const {
  auto result = std::make_shared<const Drawing>(builder->draw(open, progress));
  return {outline, std::move(open), std::move(result), builder};
}

Diagram Diagram::drawn_within(std::size_t most_items, double widest,
                              const Progress& progress) const {
  Diagram tried = drawn(expansion_by_levels(*outline, most_items), progress);
  Diagram narrowest = tried;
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
