// Where the panels go.
#pragma once

#include <QByteArray>
#include <QObject>

#include "ui/window/panels/docked_panels.h"

class QMainWindow;
class QToolBar;

namespace twinlens {

// Arranges the docks: Findings and Modules as tabs on the left, the inspector on the right, and a
// drawer along the bottom that shows one table or chart at a time and starts closed.
class DockLayout : public QObject {
 public:
  // The docks stay hidden until `restore` is called. `verdict` gets a row of its own.
  DockLayout(QMainWindow& window, DockedPanels& panels, QToolBar& verdict);

  // Shows the docks as `save` found them, or as `reset` does if `saved` is empty or damaged. From a
  // layout that was saved before there was a drawer, it keeps what the user had moved or closed.
  void restore(const QByteArray& saved);
  // Puts every dock in its usual place.
  void reset();
  // The arrangement, for `restore`.
  QByteArray save() const;

 private:
  void keep_earlier_choices();
  void close_drawer_except(Panel* opened);

  QMainWindow& window_;
  DockedPanels& panels_;
  QToolBar& verdict_;
};

}  // namespace twinlens
