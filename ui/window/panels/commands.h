// Everything that the user can ask the window to do.
#pragma once

#include <QAction>
#include <QObject>
#include <vector>

#include "core/diagram/colouring.h"

namespace twinlens {

// One action for each command, with its title and its shortcuts. The actions do nothing by
// themselves: a panel connects those that concern only that panel, and the shell connects the rest,
// enables them, and arranges them in menus. Any widget may show or trigger one.
class Commands : public QObject {
  // These come first, because the initialisers of the actions fill them.
  std::vector<QAction*> all_;
  std::vector<QAction*> needing_models_;

 public:
  // The command that colours the graphs by one mode.
  struct ColourCommand {
    const ColourMode* mode;
    QAction* action;
  };

  explicit Commands(QObject* parent);

  // Every command.
  const std::vector<QAction*>& all() const { return all_; }
  // The commands that are disabled until models are open.
  const std::vector<QAction*>& needing_models() const { return needing_models_; }
  // The command for the colour mode with this key, or null if no mode has the key.
  QAction* colour_by(ColourBy key) const;

  // File
  QAction* const open = add_always("&Open…", "Ctrl+O");
  QAction* const add_candidate = add("&Add Candidate…", "Ctrl+Shift+O");
  QAction* const swap_models = add("Make the Candidate the Re&ference");
  QAction* const reload = add("Re&load", "Ctrl+Shift+R");
  QAction* const save = add("&Save Report", "Ctrl+S");
  QAction* const save_as = add("Sa&ve Report As…", "Ctrl+Shift+S");
  QAction* const export_file = add("&Export…", "Ctrl+E");
  QAction* const export_mlir = add("Export as &MLIR…");
  QAction* const quit = add_always("&Quit", "Ctrl+Q");

  // Edit
  QAction* const undo = add("&Undo", "Ctrl+Z");
  QAction* const redo = add("&Redo", "Ctrl+Shift+Z; Ctrl+Y");
  QAction* const pair = add("&Pair Two Nodes…", "Ctrl+P");
  QAction* const unpair = add("Unp&air", "Ctrl+Shift+P");
  QAction* const use_rules = add("Use a Ru&les File…");
  QAction* const name_models = add("Name the &Models…");
  QAction* const copy_view = add("&Copy View as Picture", "Ctrl+Shift+C");
  QAction* const edit_note = add("Edit &Note", "F2");

  // View
  QAction* const zoom_in = add("Zoom &In", "Ctrl++; Ctrl+=");
  QAction* const zoom_out = add("Zoom &Out", "Ctrl+-");
  QAction* const actual_size = add("Actual Si&ze", "Ctrl+0");
  QAction* const fit_width = add("Fit &Width", "Ctrl+9");
  QAction* const expand_all = add("&Expand All", "Ctrl+]");
  QAction* const collapse_all = add("Co&llapse All", "Ctrl+[");
  QAction* const unfold_quantizers = add("Unfold &Quantizers", "Ctrl+U");
  QAction* const show_auxiliary = add("Show Shape &Arithmetic, Assertions and No-ops");
  QAction* const fold_unchanged = add("&Fold Unchanged Stretches", "Ctrl+Shift+U");
  QAction* const trace = add("&Highlight Upstream and Downstream", "Ctrl+T");
  const std::vector<ColourCommand> colourings = add_colourings();
  QAction* const set_bands = add_always("SQNR &Bands…");
  QAction* const system_theme = add_always("As the &System");
  QAction* const light_theme = add_always("&Light");
  QAction* const dark_theme = add_always("&Dark");
  QAction* const reset_layout = add("&Reset the Layout");

  // Go
  QAction* const back = add("&Back", "Alt+Left");
  QAction* const forward = add("F&orward", "Alt+Right");
  QAction* const next_worst = add("Next &Worst Pair", "F8");
  QAction* const previous_worst = add("Previous Wo&rst Pair", "Shift+F8");
  QAction* const next_change = add("Next &Change", "F7");
  QAction* const previous_change = add("Previous C&hange", "Shift+F7");
  QAction* const find = add_always("&Find a Layer or a Command", "Ctrl+F");
  QAction* const find_next = add("Find &Next", "F3");
  QAction* const find_previous = add("Find &Previous", "Shift+F3");
  QAction* const focus_graphs = add("Focus the &Graphs", "F6");

  // Run
  QAction* const run = add("&Run", "F5; Ctrl+R");
  QAction* const compare_weights = add("Compare All &Weights");
  QAction* const cancel = add_always("&Cancel", "Shift+F5");
  QAction* const choose_samples = add("&Samples…", "Ctrl+I");
  QAction* const choose_metrics = add("Labels and &Metrics…", "Ctrl+M");
  QAction* const ignore_padding = add("&Ignore Padding");
  QAction* const show_all_examples = add("Show &All Examples");

  // Analyse
  QAction* const diagnose = add("&Diagnose…", "Ctrl+D");
  QAction* const show_findings = add("Show the F&indings");
  QAction* const show_changes = add("Show the &Changes");
  QAction* const show_tensors = add("Show the &Tensors…", "F4");
  QAction* const try_fix = add("Try the First &Fix");
  QAction* const bypass = add("What If: &Bypass the Quantizer", "Ctrl+B");
  QAction* const requantize = add("What If: Other Bits or &Range…");
  QAction* const keep_in_float = add("What If: &Keep in Float", "Ctrl+K");
  QAction* const end_what_if = add("&End the What-If");
  QAction* const repair = add("Rep&air…", "Ctrl+Shift+D");
  QAction* const find_recipe = add("&Search for a Recipe…");
  QAction* const try_recipe = add("Tr&y the Recipe");
  QAction* const export_recipe_python = add("Export the Recipe as &Python…");
  QAction* const export_recipe_json = add("Export the Recipe as &JSON…");
  QAction* const check_deployment = add("Check a Deploy&ment…");
  QAction* const export_reproducer = add("Export a Repr&oducer…");

  // Help
  QAction* const open_example = add_always("Open the &Example");
  QAction* const show_keys = add_always("&Mouse and Keys", "F1");
  QAction* const about = add_always("&About Twinlens");

 private:
  // Makes a command that needs open models. `keys` lists its shortcuts, separated by "; ".
  QAction* add(const QString& title, const QString& keys = {});
  // Makes a command that also works while nothing is open.
  QAction* add_always(const QString& title, const QString& keys = {});
  std::vector<ColourCommand> add_colourings();
};

}  // namespace twinlens
