// What the commands and the links do, except those that a single panel handles.
#pragma once

#include <QWidget>

#include "ui/window/dialogs/file_prompts.h"
#include "ui/window/panels/docked_panels.h"
#include "ui/window/panels/graph_panel.h"
#include "ui/window/shell/preferences.h"

namespace twinlens {

// Connects commands and links to the workspace and the dialogs. Its functions are in
// file_commands.cpp, view_commands.cpp and analysis_commands.cpp.
class CommandHandlers : public QObject {
 public:
  // Dialogs open over `window`. Every argument must outlive this object.
  CommandHandlers(QWidget& window, const Commands& commands, Workspace& workspace,
                  Preferences& preferences, FilePrompts& prompts, const GraphPanel& graphs,
                  DockedPanels& panels)
      : window_(window),
        commands_(commands),
        workspace_(workspace),
        preferences_(preferences),
        prompts_(prompts),
        graphs_(graphs),
        panels_(panels) {
    connect_file_commands();
    connect_export_commands();
    connect_help_commands();
    connect_view_commands();
    connect_go_commands();
    connect_edit_commands();
    connect_analysis_commands();
  }

 private:
  void on(const QAction* command, const std::function<void()>& handler) {
    connect(command, &QAction::triggered, this, handler);
  }

  void connect_file_commands();
  void connect_export_commands();
  void connect_help_commands();
  void swap_models();
  void remember_open_files();
  std::vector<ExportChoice> export_choices() const;

  void connect_view_commands();
  void connect_go_commands();

  void connect_edit_commands();
  void connect_analysis_commands();
  void follow_link(const PageLink& link);
  void ask_to_requantize(std::size_t quantizer);
  void show_tensors(std::optional<std::size_t> sample);

  QWidget& window_;
  const Commands& commands_;
  Workspace& workspace_;
  Preferences& preferences_;
  FilePrompts& prompts_;
  const GraphPanel& graphs_;
  DockedPanels& panels_;
};

}  // namespace twinlens
