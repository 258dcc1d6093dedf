// The row of buttons under the menus.
#pragma once

#include <QToolBar>

#include "ui/session/workspace.h"
#include "ui/window/panels/commands.h"

class QComboBox;
class QMenuBar;

namespace twinlens {

// The most used commands, the lists that choose the colouring and the candidate, and the search.
class ToolBar : public QToolBar {
 public:
  // The search box offers the commands of `menus`.
  ToolBar(Workspace& workspace, const Commands& commands, const QMenuBar& menus);

 private:
  void add_button(QAction* command, const char* icon_name, const QString& label = {});
  void add_colour_list();
  void add_candidate_list();
  void follow_session();

  Session& session_;
  QComboBox* colours_;
  QComboBox* candidates_;
  // A toolbar's widgets are hidden and disabled through the actions that hold them.
  QAction* candidates_holder_ = nullptr;
  std::vector<QAction*> needing_models_;
};

}  // namespace twinlens
