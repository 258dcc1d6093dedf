// The middle of the window.
#pragma once

#include <QWidget>

#include "ui/session/workspace.h"
#include "ui/window/panels/commands.h"

namespace twinlens {

class GraphView;

// The two graphs, with the overview strip and the legend. It handles the commands that zoom, focus
// and copy the graphs, and gives the graphs their context menu.
class GraphPanel : public QWidget {
 public:
  GraphPanel(Workspace& workspace, const Commands& commands);

  // Gives the graphs the keyboard focus.
  void focus_graphs();
  // The zoom, the area on screen and the selection, to be saved in a report.
  View view() const;
  // The options that export the part of the graphs that is on screen.
  ExportOptions export_options() const;

 private:
  const Workspace& workspace_;
  GraphView* graphs_;
};

}  // namespace twinlens
