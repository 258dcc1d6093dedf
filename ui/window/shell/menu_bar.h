// Where each command is in the menus.
#pragma once

#include <QMenuBar>

#include "ui/window/dialogs/file_prompts.h"
#include "ui/window/panels/docked_panels.h"
#include "ui/window/shell/preferences.h"

namespace twinlens {

// The window's menus: the commands, the recent files, and a switch for each panel.
class MenuBar : public QMenuBar {
 public:
  MenuBar(const Commands& commands, const Workspace& workspace, DockedPanels& panels,
          const Preferences& preferences, FilePrompts& prompts);
};

}  // namespace twinlens
