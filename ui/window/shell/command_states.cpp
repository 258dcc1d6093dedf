#include "ui/window/shell/command_states.h"
#include "core/text/deployment_text.h"
#include "core/text/finding_summary.h"

namespace twinlens {
namespace {

void enable(std::initializer_list<QAction*> actions, bool enabled) {
  for (QAction* action : actions) action->setEnabled(enabled);
}

void update_edit_commands(const Commands& commands, const Workspace& workspace) {
  const std::optional<Item> item = workspace.selection.item();
  commands.edit_note->setEnabled(item && !item->is_group &&
                                 workspace.session.scene().outline().key_of(item->index));
  // Renaming is a job on the models, so it would stop a running job.
  commands.name_models->setEnabled(!workspace.jobs.models.is_busy());
  const QUndoStack& steps = workspace.history.steps();
  commands.undo->setEnabled(steps.canUndo());
  commands.redo->setEnabled(steps.canRedo());
  commands.undo->setText(("&Undo " + steps.undoText()).trimmed());
  commands.redo->setText(("&Redo " + steps.redoText()).trimmed());
}

void update_view_commands(const Commands& commands, const Workspace& workspace) {
  const Presentation& presentation = workspace.session.presentation();
  commands.unfold_quantizers->setChecked(presentation.unfold_quantizers);
  commands.show_auxiliary->setChecked(presentation.show_auxiliary);
  commands.fold_unchanged->setChecked(presentation.fold_unchanged);
  const Scene& scene = workspace.session.scene();
  for (const auto& [mode, action] : commands.colourings) {
    action->setEnabled(mode->applies_to(scene.outline()));
    action->setChecked(mode == &scene.colouring->mode());
  }
  commands.back->setEnabled(workspace.selection.can_step_history(-1));
  commands.forward->setEnabled(workspace.selection.can_step_history(1));
}

void update_analysis_commands(const Commands& commands, const Workspace& workspace) {
  const Selection& selection = workspace.selection;
  const Outline& outline = workspace.session.scene().outline();
  const Comparison& comparison = outline.comparison();
  const bool has_candidate = !outline.is_alone();
  const Pair* pair = has_candidate ? selection.pair() : nullptr;
  const bool can_change = has_candidate && !is_device(comparison.model());
  enable({commands.diagnose, commands.find_recipe}, can_change);
  commands.swap_models->setEnabled(has_candidate &&
                                   workspace.models.setup().study.deployments.empty());
  commands.export_reproducer->setEnabled(first_reproducible(comparison).has_value());
  enable({commands.pair, commands.show_findings, commands.show_changes, commands.compare_weights,
          commands.fold_unchanged, commands.choose_metrics},
         has_candidate);
  commands.repair->setEnabled(has_candidate && !comparison.model().deployment &&
                              !comparison.model().quantizers.empty());
  commands.unpair->setEnabled(pair != nullptr);
  commands.show_tensors->setEnabled(pair != nullptr && !pair->results.empty() &&
                                    outline.report->samples > 0);
  enable({commands.bypass, commands.requantize},
         !is_device(comparison.model()) && selection.quantizer());
  commands.keep_in_float->setEnabled(can_change &&
                                     (pair != nullptr || !selection.module_name().empty()));
  commands.try_fix->setEnabled(first_fix(comparison.diagnosis).has_value());
  commands.ignore_padding->setChecked(workspace.models.samples().ignore_padding);
  commands.show_all_examples->setEnabled(outline.report->example.has_value());
  commands.end_what_if->setEnabled(comparison.is_what_if());
  enable({commands.try_recipe, commands.export_recipe_python, commands.export_recipe_json},
         comparison.diagnosis.recipe && !comparison.diagnosis.recipe->empty());
}

}  // namespace

void follow_workspace(const Workspace& workspace, const QObject* receiver,
                      const std::function<void()>& update) {
  QObject::connect(&workspace.session, &Session::looks_changed, receiver, update);
  QObject::connect(&workspace.selection, &Selection::selected, receiver, update);
  QObject::connect(&workspace.jobs.models, &JobRunner::busy_changed, receiver, update);
  update();
}

void update_command_states(const Commands& commands, const Workspace& workspace) {
  const bool has_models = !workspace.session.scene().is_empty();
  for (QAction* action : commands.needing_models()) action->setEnabled(has_models);
  if (!has_models) return;
  update_edit_commands(commands, workspace);
  update_view_commands(commands, workspace);
  update_analysis_commands(commands, workspace);
}

}  // namespace twinlens
