// All that decides how the graphs look. A copy can be painted on any thread.
#pragma once

#include <QRectF>
#include <memory>
#include <optional>
#include <vector>

#include "core/diagram/navigation.h"
#include "core/diagram/shading.h"
#include "core/diagram/stage.h"
#include "ui/paint/theme.h"

namespace twinlens {

struct Scene {
  Stage stage;
  std::shared_ptr<const Shading> shading;
  Bands bands;
  Notes notes;
  std::map<std::size_t, int> note_numbers;  // By block, from 1.
  bool dark = false;

  bool is_empty() const { return stage.drawing == nullptr; }
  const Outline& outline() const { return *stage.outline; }
  const Drawing& drawing() const { return *stage.drawing; }
  const Theme& theme() const { return Theme::of(dark); }
  // The panes: one for a model alone.
  std::vector<Side> sides() const;

  // Call these after changing what they depend on.
  void shade(std::string_view colour_by);
  void number_notes();
  const std::string& note_on(std::size_t block) const;
};

// What only the window shows.
struct Highlights {
  std::optional<Item> selected;
  std::optional<Item> hovered;
  std::vector<Relation> relations;  // By block; empty when nothing is traced.
  std::vector<std::size_t> found;   // Blocks, in order.
};

inline QRectF rectangle(const Area& area) { return {area.x, area.y, area.width, area.height}; }

}  // namespace twinlens
