// The application's style, font and theme.
#pragma once

#include <QObject>

#include "ui/session/session.h"
#include "ui/window/panels/commands.h"
#include "ui/window/shell/preferences.h"

namespace twinlens {

// Applies the preferred look to the application and the session, and handles the theme commands.
// Make it before any panel, since panels measure the font as they are built.
class Appearance : public QObject {
 public:
  Appearance(Preferences& preferences, Session& session, const Commands& commands);

 private:
  void offer_theme(QAction* command, ThemeChoice theme);
  void apply_theme();

  Preferences& preferences_;
  Session& session_;
};

}  // namespace twinlens
