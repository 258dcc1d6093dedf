// The window.
#pragma once

#include <QMainWindow>
#include <QStackedWidget>

#include "ui/window/panels/banners.h"
#include "ui/window/panels/start_page.h"
#include "ui/window/panels/verdict_bar.h"
#include "ui/window/shell/appearance.h"
#include "ui/window/shell/command_handlers.h"
#include "ui/window/shell/dock_layout.h"
#include "ui/window/shell/menu_bar.h"
#include "ui/window/shell/status_bar.h"
#include "ui/window/shell/tool_bar.h"

namespace twinlens {

// Owns the workspace, the commands and the panels, and puts them together. It also keeps
// the title, takes dropped files, and saves the layout when it is closed.
class MainWindow : public QMainWindow {
 public:
  MainWindow();

  // The state that the panels show. Open models with its `loader`.
  Workspace& workspace() { return workspace_; }
  // Everything that the user can ask the window to do.
  const Commands& commands() const { return commands_; }
  // The panels around the graphs.
  DockedPanels& panels() { return panels_; }
  // Whether any background work is unfinished, including a search or a dialog's work.
  bool is_busy() const;

 protected:
  void closeEvent(QCloseEvent* event) override;
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dragLeaveEvent(QDragLeaveEvent* /*event*/) override { start_page_.set_dragging(false); }
  void dropEvent(QDropEvent* event) override;

 private:
  void place_centre();
  void leave_start_page();
  void update_title();

  // Each member may refer to the members above it, which are destroyed after it.
  Preferences preferences_ = Preferences::load();
  Workspace workspace_;
  Commands commands_{this};
  Appearance appearance_{preferences_, workspace_.session, commands_};

  QStackedWidget pages_;
  StartPage start_page_{commands_, preferences_.recent};
  GraphPanel graphs_{workspace_, commands_};
  MessageBanner message_banner_{workspace_, commands_};
  VerdictBar verdict_bar_{workspace_, commands_};
  DockedPanels panels_{workspace_, commands_};
  DockLayout dock_layout_{*this, panels_, verdict_bar_};

  FilePrompts prompts_{*this, workspace_, [this] { return graphs_.view(); }};
  CommandHandlers handlers_{*this, commands_, workspace_, preferences_, prompts_, graphs_, panels_};
  MenuBar menu_bar_{commands_, workspace_, panels_, preferences_, prompts_};
  ToolBar tool_bar_{workspace_, commands_, menu_bar_};
  StatusBar status_bar_{workspace_, commands_, panels_};
  bool may_close_ = false;  // The user has answered the question about unsaved work.
};

}  // namespace twinlens
