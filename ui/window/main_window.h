// Puts the panels together. Its menus and toolbar are in menus.cpp, and the commands that diagnose
// and pair in analysis_commands.cpp.
#pragma once

#include <QMainWindow>

#include <QUrl>
#include "ui/session/selection.h"
#include "ui/session/workbench.h"
#include "ui/window/file_prompts.h"
#include "ui/window/preferences.h"

class QComboBox;
class QLabel;
class QStackedWidget;

namespace twinlens {

class Banner;
class ChartView;
class GraphView;
class Inspector;
class JobStatus;

class MainWindow : public QMainWindow {
 public:
  MainWindow();
  ~MainWindow() override;

  Session& session() { return session_; }
  Selection& selection() { return selection_; }
  Workbench& workbench() { return workbench_; }
  bool is_busy() const;

 protected:
  void closeEvent(QCloseEvent* event) override;
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

 private:
  void build_centre();
  void build_docks();
  QWidget* recipe_panel();
  QDockWidget* add_dock(const QString& title, QWidget* content, Qt::DockWidgetArea area);
  void build_status_bar();
  void connect_messages();
  void show_panels();
  void show_files();
  void show_charts();
  void show_warnings();
  void say(const QString& text);
  void apply_theme();
  View place() const;
  std::vector<ExportChoice> export_choices() const;

  QAction* add_command(QMenu* menu, const char* name, const QString& text,
                       const QList<QKeySequence>& keys, const std::function<void()>& action,
                       bool needs_models = true);
  QAction* command(const char* name) const { return findChild<QAction*>(name); }
  void build_file_menu();
  void build_view_menu();
  void add_looks(QMenu* menu);
  void build_go_menu();
  void build_run_menu();
  void build_help_menu();
  void build_toolbar();
  void update_commands();

  void build_analysis_menu();
  void add_pairing_commands(QMenu* menu);
  void update_analysis_commands();
  void follow_link(const QUrl& address);
  // Null where the selection is none.
  const Pair* selected_pair() const;
  // Empty where the selection is no module, or no pair.
  std::string selected_module() const;
  std::optional<std::size_t> selected_quantizer() const;
  void change_quantizer(std::size_t quantizer, bool bypass);
  void show_tensors(std::optional<std::size_t> sample);
  void show_hypothesis();
  void raise_dock(const char* title);

  Preferences preferences_;
  Session session_;
  Selection selection_;
  Workbench workbench_;
  FilePrompts prompts_;

  QStackedWidget* pages_ = nullptr;
  Banner* banner_ = nullptr;
  GraphView* graphs_ = nullptr;
  Inspector* inspector_ = nullptr;
  ChartView* depth_ = nullptr;
  ChartView* recipe_ = nullptr;
  Banner* hypothesis_ = nullptr;
  JobStatus* jobs_ = nullptr;
  QLabel* samples_ = nullptr;
  QComboBox* colours_ = nullptr;
  QComboBox* candidates_ = nullptr;
  QAction* candidates_slot_ = nullptr;
  std::vector<QDockWidget*> docks_;
  std::vector<QAction*> needing_models_;
  bool may_close_ = false;
};

}  // namespace twinlens
