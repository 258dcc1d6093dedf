// The panels around the graphs.
#pragma once

#include <array>

#include "ui/session/workspace.h"
#include "ui/window/panels/chart_view.h"
#include "ui/window/panels/commands.h"
#include "ui/window/panels/examples_panel.h"
#include "ui/window/panels/panel.h"
#include "ui/window/panels/rows.h"

class QLabel;

namespace twinlens {

class Inspector;
class FindingsList;

// The tree of modules and pairs.
class ModulesPanel : public Panel {
 public:
  explicit ModulesPanel(Workspace& workspace);
};

// Everything about the selection. It handles the Edit Note command.
class InspectorPanel : public Panel {
 public:
  InspectorPanel(Workspace& workspace, const Commands& commands);

  // The chart of the selection's values, error, weights or channels.
  ChartView& chart() const;
  // The overview's chart of SQNR along the model.
  ChartView& depth_chart() const;
  // The index of the result on show, for a pair that has several results.
  std::size_t result() const;

 private:
  Inspector* inspector_;
};

// A table, which is filled only while the user can see it.
class TablePanel : public Panel {
 public:
  // `noun` names the rows in the plural, and `make_rows` is called for each new outline.
  TablePanel(const char* saved_name, const QString& title, const char* noun,
             Rows (*make_rows)(const Outline&), Workspace& workspace);
};

// The table of differences between the models. It handles the Show the Changes command.
class ChangesPanel : public TablePanel {
 public:
  ChangesPanel(Workspace& workspace, const Commands& commands);
};

// The chart of each pair's SQNR, in the order in which the model runs.
class DepthPanel : public Panel {
 public:
  explicit DepthPanel(Workspace& workspace);

  // The view of that chart.
  ChartView& chart() const { return *chart_; }

 private:
  ChartView* chart_;
};

// The findings' cards, and the recipe. It comes to the front when a diagnosis ends or a report with
// one is opened, and handles the Show the Findings command.
class FindingsPanel : public Panel {
 public:
  FindingsPanel(Workspace& workspace, const Commands& commands);

  // Brings the panel to the front, scrolled to the recipe.
  void show_recipe();

 private:
  FindingsList* list_;
};

// The chart of output SQNR against size, with links to try and export the recipe. It comes to the
// front when a search for a recipe ends.
class RecipePanel : public Panel {
 public:
  explicit RecipePanel(Workspace& workspace);

  // The view of that chart.
  ChartView& chart() const { return *chart_; }

 private:
  void show_recipe(const Scene& scene);

  ChartView* chart_;
  QLabel* links_;
};

// One of each docked panel.
struct DockedPanels {
  DockedPanels(Workspace& workspace, const Commands& commands);

  // Every panel, in the order of the View > Panels menu.
  std::array<Panel*, 10> all();
  // The tables and charts of the drawer, in the order of their buttons.
  std::array<Panel*, 7> drawer();
  // Whether a panel of the drawer has anything to show for this outline.
  bool has_content(const Panel& panel, const Outline& outline) const;
  // Every chart in the panels, in the order of the Export dialog.
  std::array<ChartView*, 4> charts() const;

  ModulesPanel modules;
  InspectorPanel inspector;
  TablePanel pairs;
  DepthPanel depth;
  ChangesPanel changes;
  TablePanel quantizers;
  TablePanel candidates;
  ExamplesPanel examples;
  FindingsPanel findings;
  RecipePanel recipe;
};

}  // namespace twinlens
