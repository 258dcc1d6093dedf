// The line at the bottom of the window.
#pragma once

#include <QStatusBar>

#include "ui/window/panels/docked_panels.h"

namespace twinlens {

// Holds the buttons that open the drawer, and shows the latest announcement, the progress of the
// running job, and the chosen samples.
class StatusBar : public QStatusBar {
 public:
  StatusBar(Workspace& workspace, const Commands& commands, DockedPanels& panels);
};

}  // namespace twinlens
