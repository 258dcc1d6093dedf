// A report made ready to paint. The window and `twinlens export` build it the same way.
#pragma once

#include <memory>

#include "core/diagram/drawing.h"

namespace twinlens {

// Cheap to copy. All but the drawer never change, so any thread may read them.
struct Stage {
  std::shared_ptr<const Outline> outline;
  Expansion expansion;
  std::shared_ptr<const Drawing> drawing;
  std::shared_ptr<Drawer> drawer;  // For one thread at a time.

  // Not yet drawn, and with nothing open.
  static Stage of(std::shared_ptr<const Report> report, const Presentation& presentation);
  Stage drawn(Expansion open, const Progress& progress = {}) const;
  // Opened by whole levels, less the modules that would make it wider than `widest`.
  Stage drawn_within(std::size_t most_items, double widest, const Progress& progress = {}) const;
};

}  // namespace twinlens
