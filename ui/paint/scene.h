// Everything that decides how the graphs look.
#pragma once

#include <QRectF>
#include <memory>
#include <optional>
#include <vector>

#include "core/diagram/colouring.h"
#include "core/diagram/diagram.h"
#include "core/diagram/navigation.h"
#include "ui/paint/theme.h"

namespace twinlens {

// A diagram with its colours, notes and theme: the input of every painter and exporter. A copy can
// be painted on any thread.
struct Scene {
  Diagram diagram;
  std::shared_ptr<const Colouring> colouring;
  Bands bands;                              // The SQNR limits between the grades.
  Notes notes;                              // The user's notes, by node.
  std::map<std::size_t, int> note_numbers;  // By block: the number of its note, from 1.
  bool dark = false;                        // Whether the dark theme is used.

  // Whether there is nothing to paint yet. `outline()` and `drawing()` need a scene that is not
  // empty.
  bool is_empty() const { return diagram.drawing == nullptr; }
  const Outline& outline() const { return *diagram.outline; }
  const Drawing& drawing() const { return *diagram.drawing; }
  const Theme& theme() const { return Theme::of(dark); }
  // The models that get a pane: both, or only the reference if there is no candidate.
  std::vector<Side> sides() const;

  // Colours the scene by the mode with this key. Call it again after changing the outline or
  // `bands`.
  void set_colour_mode(ColourBy colour_by);
  // Numbers the blocks that have notes, in execution order. Call it again after changing the
  // outline or `notes`.
  void number_notes();
  // The text of the block's note; empty if the block has none.
  const std::string& note_on(std::size_t block) const;
};

// The selection, hover, trace and search results. The window paints them, and exports do not.
struct Highlights {
  std::optional<Item> selected;
  std::optional<Item> hovered;
  std::vector<Relation> relations;  // By block; empty when nothing is traced.
  std::vector<std::size_t> found;   // The blocks that match the search, in ascending order.
};

// Converts an area of the drawing to Qt's rectangle type.
inline QRectF rectangle(const Area& area) { return {area.x, area.y, area.width, area.height}; }

}  // namespace twinlens
