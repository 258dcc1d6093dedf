// The main window's commands that diagnose, suppose and pair.
#include <QDockWidget>
#include <QKeySequence>
#include <QMenu>
#include <QMenuBar>
#include <QTextBrowser>
#include <algorithm>
#include "core/report/findings.h"
#include "core/report/wording.h"
#include "ui/paint/text.h"
#include "ui/window/banner.h"
#include "ui/window/inspector.h"
#include "ui/window/main_window.h"
#include "ui/window/questions.h"
#include "ui/window/rich_text.h"
#include "ui/window/tensor_dialog.h"

namespace twinlens {

void MainWindow::add_pairing_commands(QMenu* menu) {
  add_command(menu, "pair", "&Pair Two Nodes…", {QKeySequence("Ctrl+P")}, [this] {
    const std::optional<Item> item = selection_.item();
    ask_for_pairing(this, session_.scene().stage.outline,
                    item && !item->is_group ? item->index : none, workbench_);
  });
  add_command(menu, "unpair", "Unp&air", {QKeySequence("Ctrl+Shift+P")}, [this] {
    const Outline& outline = session_.scene().outline();
    const Sides<std::size_t>& heads = selected_pair()->operators[0];
    workbench_.unpair(outline.model(Reference).nodes[heads[Reference]].name,
                      outline.model(Candidate).nodes[heads[Candidate]].name);
  });
  add_command(menu, "rules", "Use a Ru&les File…", {}, [this] { prompts_.ask_rules(); });
  add_command(menu, "names", "Name the &Models…", {},
              [this] { ask_for_names(this, *session_.report(), workbench_); });
}

void MainWindow::build_analysis_menu() {
  QMenu* menu = menuBar()->addMenu("&Analyse");
  add_command(menu, "diagnose", "&Diagnose…", {QKeySequence("Ctrl+D")}, [this] {
    ask_for_diagnosis(this, *session_.report(), selected_module(), workbench_);
  });
  add_command(menu, "show_findings", "Show the F&indings", {}, [this] { raise_dock("Findings"); });
  add_command(menu, "show_changes", "Show the &Changes", {}, [this] { raise_dock("Changes"); });
  add_command(menu, "tensors", "Show the &Tensors…", {QKeySequence("F4")},
              [this] { show_tensors({}); });
  menu->addSeparator();
  add_command(menu, "bypass", "What If: &Bypass the Quantizer", {QKeySequence("Ctrl+B")},
              [this] { change_quantizer(selected_quantizer().value_or(0), true); });
  add_command(menu, "requantize", "What If: Other Bits or &Range…", {},
              [this] { change_quantizer(selected_quantizer().value_or(0), false); });
  add_command(menu, "keep_float", "What If: &Keep in Float", {QKeySequence("Ctrl+K")}, [this] {
    workbench_.suppose(
        {{"float", selected_pair() != nullptr ? selected_pair()->name : selected_module()}});
  });
  add_command(menu, "stop_supposing", "Back to the &File's Figures", {},
              [this] { workbench_.stop_supposing(); });
  menu->addSeparator();
  add_command(menu, "try_recipe", "Tr&y the Recipe", {}, [this] {
    std::vector<Supposition> hypothesis;
    const Recipe recipe = session_.scene().outline().comparison().recipe.value_or(Recipe());
    hypothesis.reserve(recipe.float_modules.size());
    for (const std::string& module : recipe.float_modules) hypothesis.push_back({"float", module});
    workbench_.suppose(hypothesis);
  });
  add_command(menu, "recipe_python", "Export the Recipe as &Python…", {},
              [this] { prompts_.ask_recipe_target(true); });
  add_command(menu, "recipe_json", "Export the Recipe as &JSON…", {},
              [this] { prompts_.ask_recipe_target(false); });

  connect(&workbench_, &Workbench::ran, this, [this] {
    const Comparison& comparison = session_.report()->comparison(session_.presentation().candidate);
    if (!comparison.hypothesis.empty()) return;
    if (is_diagnosed(comparison)) raise_dock("Findings");
    if (comparison.recipe) raise_dock("Recipe");
  });
}

void MainWindow::update_analysis_commands() {
  const Outline& outline = session_.scene().outline();
  const Comparison& comparison = outline.comparison();
  const bool compares = !outline.is_alone();
  const Pair* pair = compares ? selected_pair() : nullptr;
  const auto enable = [this](std::initializer_list<const char*> names, bool enabled) {
    for (const char* name : names) command(name)->setEnabled(enabled);
  };
  enable({"pair", "diagnose", "show_findings", "show_changes", "compare_weights", "fold_unchanged"},
         compares);
  enable({"unpair"}, pair != nullptr);
  enable({"tensors"}, pair != nullptr && pair->activation() != nullptr);
  enable({"bypass", "requantize"}, selected_quantizer().has_value());
  enable({"keep_float"}, pair != nullptr || (compares && !selected_module().empty()));
  enable({"stop_supposing"}, !comparison.hypothesis.empty());
  enable({"try_recipe", "recipe_python", "recipe_json"},
         comparison.recipe && !comparison.recipe->float_modules.empty());
  enable({"names"}, !workbench_.model_lane().is_busy());  // It would stop the job.
  const QUndoStack& history = workbench_.history();
  enable({"undo"}, history.canUndo());
  enable({"redo"}, history.canRedo());
  command("undo")->setText(("&Undo " + history.undoText()).trimmed());
  command("redo")->setText(("&Redo " + history.redoText()).trimmed());
}

void MainWindow::follow_link(const QUrl& address) {
  const auto [name, item] = RichText::target_of(address.toString());
  if (name.isEmpty()) {
    selection_.go_to(item);
  } else if (name == "bypass" || name == "requantize") {
    change_quantizer(item.index, name == "bypass");
  } else if (name == "float_behind") {
    std::vector<Supposition> in_float;
    for (const Pair* layer : layers_behind(session_.scene().outline().comparison(), item.index)) {
      in_float.push_back({"float", layer->name});
    }
    workbench_.suppose(in_float);
  } else if (name == "show_recipe") {
    raise_dock("Findings");
    findChild<QTextBrowser*>("findings")->scrollToAnchor("recipe");
  } else if (name == "tensors") {
    show_tensors(item.index);
  } else {
    command(qPrintable(name))->trigger();
  }
}

const Pair* MainWindow::selected_pair() const {
  const std::optional<Item> item = selection_.item();
  return item && !item->is_group ? session_.scene().outline().pair(item->index) : nullptr;
}

std::string MainWindow::selected_module() const {
  const std::optional<Item> item = selection_.item();
  if (!item || !item->is_group) return {};
  const Group& group = session_.scene().outline().groups[item->index];
  return group.is_stretch ? "" : group.name;
}

// The one that the first finding here blames, or else the last, which is on the pair's result if
// any is.
std::optional<std::size_t> MainWindow::selected_quantizer() const {
  const Outline& outline = session_.scene().outline();
  const std::optional<Item> item = selection_.item();
  if (!item || item->is_group || outline.is_alone()) return std::nullopt;
  std::vector<std::size_t> inside = outline.quantizers_in(Candidate, item->index);
  for (const Finding& finding : outline.comparison().findings) {
    if (finding.quantizer && std::ranges::count(inside, *finding.quantizer) > 0) {
      return finding.quantizer;
    }
  }
  std::ranges::stable_partition(inside, [&](std::size_t at) {
    return outline.model(Candidate).quantizers[at].kind == "weight";
  });
  return inside.empty() ? std::nullopt : std::optional(inside.back());
}

void MainWindow::change_quantizer(std::size_t quantizer, bool bypass) {
  const QuantizerInfo& info = session_.scene().outline().model(Candidate).quantizers.at(quantizer);
  if (bypass) {
    workbench_.suppose({{"bypass", info.name}});
  } else {
    ask_for_rounding(this, info, workbench_);
  }
}

void MainWindow::show_tensors(std::optional<std::size_t> sample) {
  const Pair* pair = selected_pair();
  if (pair == nullptr) return;
  const Comparison& comparison = session_.scene().outline().comparison();
  const Workbench::TensorSource source = workbench_.tensor_source(
      static_cast<std::size_t>(pair - comparison.pairs.data()), inspector_->result());
  const Measurement* figures = pair->results.at(inspector_->result()).measured();
  if (!sample && figures != nullptr && !figures->worst_samples.empty()) {
    sample = figures->worst_samples[0].sample;
  }
  const QString title = plain("Tensors of " + pair->name + " in " + column_name(comparison));
  (new TensorDialog(this, session_.scene(), title, source, sample.value_or(0)))->show();
}

void MainWindow::show_hypothesis() {
  const Outline& outline = session_.scene().outline();
  const Comparison& comparison = outline.comparison();
  hypothesis_->hide();
  if (comparison.hypothesis.empty()) return;
  QString text = "Hypothetical figures: " + plain(hypothesis_text(comparison.hypothesis)) + '.';
  const Report* actual = workbench_.actual();
  if (actual != nullptr && actual->samples > 0 && actual->source == outline.report->source &&
      actual->candidates.size() == outline.report->candidates.size()) {
    text +=
        '\n' +
        plain("The output goes from " +
              headline(worst_result(actual->comparison(outline.presentation.candidate).outputs)) +
              " to " + headline(worst_result(comparison.outputs)) + '.');
  }
  hypothesis_->offer(text, "Back to the File's Figures", [this] { workbench_.stop_supposing(); });
}

void MainWindow::raise_dock(const char* title) {
  auto* dock = findChild<QDockWidget*>(title);
  dock->show();
  dock->raise();
}

}  // namespace twinlens
