// The line at the bottom of the window.
#pragma once

#include <QStatusBar>

#include "ui/session/workspace.h"
#include "ui/window/panels/commands.h"

namespace twinlens {

// Shows the latest announcement, the progress of the running job, and the chosen samples.
class StatusBar : public QStatusBar {
 public:
  StatusBar(Workspace& workspace, const Commands& commands);
};

}  // namespace twinlens
