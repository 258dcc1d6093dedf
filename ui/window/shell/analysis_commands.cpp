// The handlers of the Edit, Run and Analyse menus, and of the links in the panels.
#include "core/text/finding_summary.h"
#include "core/text/wording.h"
#include "ui/paint/text.h"
#include "ui/window/dialogs/questions.h"
#include "ui/window/dialogs/repair_dialog.h"
#include "ui/window/dialogs/tensor_dialog.h"
#include "ui/window/shell/command_handlers.h"

namespace twinlens {

void CommandHandlers::connect_edit_commands() {
  on(commands_.undo, [this] { workspace_.history.step(-1); });
  on(commands_.redo, [this] { workspace_.history.step(1); });
  on(commands_.pair, [this] {
    const std::optional<Item> item = workspace_.selection.item();
    ask_for_pairing(&window_, workspace_.session.scene().diagram.outline,
                    item && !item->is_group ? item->index : none, workspace_.manual_pairs);
  });
  on(commands_.unpair, [this] {
    const Outline& outline = workspace_.session.scene().outline();
    const Sides<std::size_t>& first = workspace_.selection.pair()->operators[0];
    workspace_.manual_pairs.unpair(outline.model(Reference).nodes[first[Reference]].name,
                                   outline.model(Candidate).nodes[first[Candidate]].name);
  });
  on(commands_.use_rules, [this] { prompts_.ask_rules(); });
  on(commands_.name_models,
     [this] { ask_for_names(&window_, *workspace_.session.report(), workspace_.loader); });
}

void CommandHandlers::connect_analysis_commands() {
  const Selection& selection = workspace_.selection;
  WhatIfs& what_ifs = workspace_.what_ifs;
  on(commands_.run, [this] { workspace_.analysis.run(); });
  on(commands_.compare_weights, [this] { workspace_.analysis.compare_weights(); });
  on(commands_.choose_samples, [this] {
    ask_for_samples(&window_, *workspace_.session.report(), workspace_.models, workspace_.loader);
  });
  on(commands_.choose_metrics, [this] {
    ask_for_metrics(&window_, workspace_.session.scene().outline().comparison(), workspace_.models,
                    workspace_.analysis);
  });
  on(commands_.ignore_padding, [this] {
    SampleSource samples = workspace_.models.samples();
    samples.ignore_padding = !samples.ignore_padding;
    workspace_.analysis.run_on(samples);
  });
  on(commands_.show_all_examples, [&] { what_ifs.show_all_examples(); });
  for (const QAction* command : {commands_.diagnose, commands_.find_recipe}) {
    on(command, [this, &selection, command] {
      ask_for_diagnosis(&window_, workspace_.session.scene().outline(), selection.module_name(),
                        command == commands_.find_recipe, workspace_.analysis);
    });
  }
  on(commands_.repair, [this] { (new RepairDialog(&window_, workspace_))->open(); });
  on(commands_.check_deployment, [this] {
    ask_for_deployment(&window_, workspace_.session.scene().outline(), workspace_.models,
                       workspace_.loader);
  });
  on(commands_.try_fix, [this, &what_ifs] {
    what_ifs.try_fix(
        first_fix(workspace_.session.scene().outline().comparison().diagnosis).value_or(0));
  });
  on(commands_.show_tensors, [this] { show_tensors({}); });
  on(commands_.bypass, [&] { what_ifs.bypass(selection.quantizer().value_or(0)); });
  on(commands_.requantize,
     [this, &selection] { ask_to_requantize(selection.quantizer().value_or(0)); });
  on(commands_.keep_in_float, [&] { what_ifs.keep_in_float({selection.pair_or_module_name()}); });
  on(commands_.end_what_if, [&] { what_ifs.end(); });
  on(commands_.try_recipe, [&] { what_ifs.try_recipe(); });
  for (const Panel* panel : panels_.all()) {
    connect(panel, &Panel::link_clicked, this, &CommandHandlers::follow_link);
  }
}

void CommandHandlers::follow_link(const PageLink& link) {
  using enum PageLink::Action;
  switch (link.action) {
    case GoToBlock:
    case GoToModule:
      workspace_.selection.go_to({link.action == GoToModule, link.number});
      break;
    case Bypass:
      workspace_.what_ifs.bypass(link.number);
      break;
    case Requantize:
      ask_to_requantize(link.number);
      break;
    case KeepReadersInFloat:
      workspace_.what_ifs.keep_readers_in_float(link.number);
      break;
    case TryFix:
      workspace_.what_ifs.try_fix(link.number);
      break;
    case ShowTensors:
      show_tensors(link.number);
      break;
    case ExportReproducer:
      prompts_.ask_reproducer(link.number);
      break;
    case ShowRecipe:
      panels_.findings.show_recipe();
      break;
    case EndWhatIf:
      commands_.end_what_if->trigger();
      break;
    case Diagnose:
      commands_.diagnose->trigger();
      break;
    case Repair:
      commands_.repair->trigger();
      break;
    case ShowChanges:
      commands_.show_changes->trigger();
      break;
    case ShowExamples:
      panels_.examples.bring_to_front();
      break;
    case ChooseMetrics:
      commands_.choose_metrics->trigger();
      break;
    case ShowCandidates:
      panels_.candidates.bring_to_front();
      break;
    case TryRecipe:
      commands_.try_recipe->trigger();
      break;
    case ExportRecipeAsPython:
      commands_.export_recipe_python->trigger();
      break;
    case ExportRecipeAsJson:
      commands_.export_recipe_json->trigger();
      break;
  }
}

void CommandHandlers::ask_to_requantize(std::size_t quantizer) {
  const Outline& outline = workspace_.session.scene().outline();
  ask_for_requantization(&window_, outline.model(Candidate).quantizers.at(quantizer),
                         outline.cache.quantizer_names[Candidate].at(quantizer),
                         workspace_.what_ifs);
}

// Without `sample`, the dialog starts at the selected pair's worst sample.
void CommandHandlers::show_tensors(std::optional<std::size_t> sample) {
  const Pair* pair = workspace_.selection.pair();
  const std::optional<Item> item = workspace_.selection.item();
  if (pair == nullptr || !item) return;
  const Scene& scene = workspace_.session.scene();
  const std::size_t result = panels_.inspector.result();
  const Measurement* figures = scene.outline().measurement(item->index, result);
  if (!sample && figures != nullptr && !figures->worst_samples.empty()) {
    sample = figures->worst_samples[0].sample;
  }
  const QString title =
      plain("Tensors of " + pair->name + " in " + column_name(scene.outline().comparison()));
  auto* dialog = new TensorDialog(&window_, scene, title,
                                  tensor_source(workspace_.models, scene.outline(), *pair, result),
                                  sample.value_or(0));
  dialog->show();
}

}  // namespace twinlens
