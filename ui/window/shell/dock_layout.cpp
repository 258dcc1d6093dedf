#include "ui/window/shell/dock_layout.h"

#include <QAction>
#include <QMainWindow>
#include <QToolBar>

namespace twinlens {
namespace {

// Layouts without a drawer were saved as version 0.
constexpr int layout_version = 1;
constexpr int left_width = 276;
constexpr int right_width = 300;

}  // namespace

DockLayout::DockLayout(QMainWindow& window, DockedPanels& panels, QToolBar& verdict)
    : window_(window), panels_(panels), verdict_(verdict) {
  window.setTabPosition(Qt::AllDockWidgetAreas, QTabWidget::North);
  for (Panel* panel : panels.all()) {
    window.addDockWidget(Qt::BottomDockWidgetArea, panel);
    panel->hide();
  }
  for (Panel* panel : panels.drawer()) {
    connect(panel->toggleViewAction(), &QAction::toggled, this, [this, panel](bool is_open) {
      if (is_open) close_drawer_except(panel);
    });
  }
}

void DockLayout::restore(const QByteArray& saved) {
  if (!window_.restoreState(saved, layout_version)) {
    if (window_.restoreState(saved, 0)) {
      keep_earlier_choices();
    } else {
      reset();
    }
  }
  window_.removeToolBar(&verdict_);
  window_.addToolBarBreak();
  window_.addToolBar(&verdict_);
  verdict_.show();
}

void DockLayout::reset() {
  for (Panel* panel : panels_.all()) window_.removeDockWidget(panel);
  window_.addDockWidget(Qt::LeftDockWidgetArea, &panels_.findings);
  window_.addDockWidget(Qt::LeftDockWidgetArea, &panels_.modules);
  window_.tabifyDockWidget(&panels_.findings, &panels_.modules);
  window_.addDockWidget(Qt::RightDockWidgetArea, &panels_.inspector);
  for (Panel* panel : panels_.drawer()) window_.addDockWidget(Qt::BottomDockWidgetArea, panel);
  panels_.findings.show();
  panels_.inspector.show();
  panels_.modules.bring_to_front();
  window_.resizeDocks({&panels_.modules, &panels_.inspector}, {left_width, right_width},
                      Qt::Horizontal);
}

QByteArray DockLayout::save() const { return window_.saveState(layout_version); }

// Version 0 started with Modules on the left, the inspector on the right, and the rest at the
// bottom.
void DockLayout::keep_earlier_choices() {
  const std::map<const Panel*, Qt::DockWidgetArea> sides{
      {&panels_.modules, Qt::LeftDockWidgetArea}, {&panels_.inspector, Qt::RightDockWidgetArea}};
  std::vector<std::pair<Panel*, Qt::DockWidgetArea>> moved;
  std::vector<Panel*> closed;
  for (Panel* panel : panels_.all()) {
    const Qt::DockWidgetArea area = window_.dockWidgetArea(panel);
    if (area != (sides.contains(panel) ? sides.at(panel) : Qt::BottomDockWidgetArea)) {
      moved.emplace_back(panel, area);
    }
    if (sides.contains(panel) && panel->isHidden()) closed.push_back(panel);
  }
  reset();
  for (const auto& [panel, area] : moved) {
    if (area != Qt::NoDockWidgetArea) window_.addDockWidget(area, panel);
  }
  for (Panel* panel : closed) panel->hide();
}

// A panel that the user has moved out of the drawer opens and closes on its own.
void DockLayout::close_drawer_except(Panel* opened) {
  const auto is_in_drawer = [this](Panel* panel) {
    return window_.dockWidgetArea(panel) == Qt::BottomDockWidgetArea;
  };
  if (!is_in_drawer(opened)) return;
  int height = window_.height() * 3 / 10;
  for (Panel* panel : panels_.drawer()) {
    if (panel == opened || panel->isHidden() || !is_in_drawer(panel)) continue;
    height = panel->height();
    panel->hide();
  }
  window_.resizeDocks({opened}, {height}, Qt::Vertical);
}

}  // namespace twinlens
