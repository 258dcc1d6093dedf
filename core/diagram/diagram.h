// Turns a report into a diagram that is ready to paint. The window and `twinlens export` both start
// here.
#pragma once

#include <memory>

#include "core/diagram/drawing.h"

namespace twinlens {

// An outline, the groups that are open in it, and the resulting drawing. Copies share the outline
// and the drawing, which never change, so any thread may read them.
struct Diagram {
  std::shared_ptr<const Outline> outline;
  Expansion expansion;
  std::shared_ptr<const Drawing> drawing;   // Null until the diagram is drawn.
  std::shared_ptr<DrawingBuilder> builder;  // Shared by copies: draw on one thread at a time.

  // Builds the report's outline. The result has no expansion and no drawing yet.
  static Diagram of(std::shared_ptr<const Report> report, const Presentation& presentation);
  // Returns a copy that is laid out with these groups open. Throws Cancelled.
  Diagram drawn(Expansion open, const Progress& progress = {}) const;
  // Returns a copy for a first view. It opens whole levels up to about `most_items` items, then
  // closes modules to bring the width down to `widest` pixels, as far as that is possible without
  // hiding most of the model. Throws Cancelled.
  Diagram drawn_within(std::size_t most_items, double widest, const Progress& progress = {}) const;
};

}  // namespace twinlens
