#include "core/diagram/stage.h"

namespace twinlens {

Stage Stage::of(std::shared_ptr<const Report> report, const Presentation& presentation) {
  const auto outline = std::make_shared<const Outline>(std::move(report), presentation);
  return {.outline = outline, .drawer = std::make_shared<Drawer>(outline)};
}

Stage Stage::drawn(Expansion open, const Progress& progress) const {
  auto result = std::make_shared<const Drawing>(drawer->draw(open, progress));
  return {outline, std::move(open), std::move(result), drawer};
}

}  // namespace twinlens
