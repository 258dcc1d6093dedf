// What is remembered from one start of the window to the next.
#pragma once

#include <QByteArray>
#include <future>
#include <vector>

#include "core/results/ranking.h"
#include "ui/session/open_request.h"

namespace twinlens {

// The theme that the user has chosen. `System` follows the desktop's light or dark setting.
enum class ThemeChoice : std::uint8_t { System, Light, Dark };

// The user's settings. They are kept with QSettings, under keys that must stay as they are.
struct Preferences {
  // Reads the settings. What is missing or invalid gets its default.
  static Preferences load();
  // Writes all of the settings.
  void store() const;
  // The same on another thread, as it waits for the disk.
  void store_in_background();
  // Puts the request first in `recent`, with absolute paths. Returns whether that changed it.
  bool remember(OpenRequest request);

  QByteArray geometry;  // From QMainWindow::saveGeometry.
  QByteArray docks;     // From DockLayout::save.
  ThemeChoice theme = ThemeChoice::System;
  Bands bands;
  std::vector<OpenRequest> recent;   // The newest first.
  std::shared_future<void> storing;  // The latest write in the background.
};

}  // namespace twinlens
