// Works the real window as a user would, and reads it as a user could.
#pragma once

#include <QTemporaryDir>
#include <QTest>

#include "tests/suites.h"
#include "ui/window/graph/graph_view.h"
#include "ui/window/shell/main_window.h"

class QAbstractItemView;

namespace twinlens {

// Each action waits until the window is idle again.
class Driver {
 public:
  using Command = QAction* const Commands::*;

  Driver();
  // Opens a pair from the fixtures.
  explicit Driver(const std::string& name, bool run = true);

  void settle();
  void open(const OpenRequest& request);
  void drop(const Paths& files);
  // The command must be enabled.
  void trigger(Command command);
  // Triggers the command for the colour mode with this key.
  void colour_by(ColourBy key);
  // To the widget that has the focus, as the keyboard does: so shortcuts work too.
  void press(const char* keys);
  void click(Item item, Side side = Reference);
  void double_click(Item item);
  void click_row(QAbstractItemView* view, int row);
  // In the file dialog that is open.
  void choose_file(const std::filesystem::path& path);
  // In the dialog that is open, or else in the window.
  void press_button(const QString& text);
  // The link with this text, in the findings or the inspector.
  void follow(const char* page, const QString& text);
  // Opens a panel of the drawer with its button.
  void show_panel(Panel& panel);

  template <typename Widget>
  Widget* find(const char* name = "") const {
    auto* found = window.findChild<Widget*>(*name == 0 ? QString() : QString(name));
    if (found == nullptr) qFatal("No widget %s", name);
    return found;
  }
  Workspace& workspace() { return window.workspace(); }
  const Commands& commands() const { return window.commands(); }
  DockedPanels& panels() { return window.panels(); }
  GraphView& graphs() const { return *find<GraphView>(); }
  const Scene& scene() { return window.workspace().session.scene(); }
  const Outline& outline() { return scene().outline(); }
  Item item(std::string_view name);
  const Placement& placement(Item item) {
    return *scene().drawing().placement_showing(outline(), item);
  }
  QPoint point_on(Item item, Side side = Reference);
  bool is_in_view(Item item);
  QString selected();
  QString inspector_text() const;
  QString verdict_text() const;
  // All that the findings' cards show.
  QString cards_text() const;
  QString banner_text() const;
  QImage pane(Side side) const;
  std::filesystem::path scratch(const char* name) const {
    return text_path(folder_.filePath(name));
  }

  MainWindow window;

 private:
  void trigger_action(QAction* action);

  QTemporaryDir folder_;
};

OpenRequest fixture_pair(const std::string& name, bool run = true);
QByteArray file_bytes(const std::filesystem::path& path);
// "31.2 dB", for one of PyTorch's figures.
QString expected_db(const QString& keys);

}  // namespace twinlens
