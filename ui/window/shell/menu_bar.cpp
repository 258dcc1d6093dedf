#include "ui/window/shell/menu_bar.h"

#include <QMenu>

#include "ui/window/shell/command_states.h"

namespace twinlens {
namespace {

// Adds groups of commands to the menu, with a separator between each two groups.
void add_groups(QMenu* menu, std::initializer_list<QList<QAction*>> groups) {
  for (const QList<QAction*>& group : groups) {
    if (&group != groups.begin()) menu->addSeparator();
    menu->addActions(group);
  }
}

void add_recent_menu(QMenu* file, const Preferences& preferences, FilePrompts& prompts) {
  QMenu* menu = file->addMenu("Open &Recent");
  menu->setObjectName("recent");
  QObject::connect(menu, &QMenu::aboutToShow, menu, [menu, &preferences, &prompts] {
    menu->clear();
    for (const OpenRequest& request : preferences.recent) {
      menu->addAction(request_label(request).replace('&', "&&"), menu,
                      [&prompts, request] { prompts.open(request); });
    }
    if (menu->isEmpty()) menu->addAction("Nothing yet")->setEnabled(false);
  });
}

void fill_view_menu(QMenu* menu, const Commands& commands) {
  add_groups(menu, {{commands.zoom_in, commands.zoom_out, commands.actual_size, commands.fit_width},
                    {commands.expand_all, commands.collapse_all, commands.unfold_quantizers,
                     commands.show_auxiliary, commands.fold_unchanged, commands.trace}});
  menu->addSeparator();
  QMenu* colours = menu->addMenu("&Colour By");
  for (const Commands::ColourCommand& colouring : commands.colourings) {
    colours->addAction(colouring.action);
  }
  menu->addAction(commands.set_bands);
  menu->addMenu("&Theme")->addActions(
      {commands.system_theme, commands.light_theme, commands.dark_theme});
}

void add_panels_menu(QMenu* view, DockedPanels& panels, const Workspace& workspace) {
  QMenu* menu = view->addMenu("&Panels");
  for (const Panel* panel : panels.all()) menu->addAction(panel->toggleViewAction());
  follow_workspace(workspace, menu, [menu, &workspace] {
    menu->menuAction()->setEnabled(!workspace.session.scene().is_empty());
  });
}

}  // namespace

MenuBar::MenuBar(const Commands& commands, const Workspace& workspace, DockedPanels& panels,
                 const Preferences& preferences, FilePrompts& prompts) {
  QMenu* file = addMenu("&File");
  file->addAction(commands.open);
  add_recent_menu(file, preferences, prompts);
  add_groups(file, {{commands.add_candidate, commands.swap_models, commands.reload},
                    {commands.save, commands.save_as, commands.export_file, commands.export_mlir},
                    {commands.quit}});
  add_groups(addMenu("&Edit"),
             {{commands.undo, commands.redo},
              {commands.pair, commands.unpair, commands.use_rules, commands.name_models},
              {commands.copy_view, commands.edit_note}});
  QMenu* view = addMenu("&View");
  fill_view_menu(view, commands);
  add_panels_menu(view, panels, workspace);
  view->addAction(commands.reset_layout);
  add_groups(addMenu("&Go"), {{commands.back, commands.forward},
                              {commands.next_worst, commands.previous_worst, commands.next_change,
                               commands.previous_change},
                              {commands.find, commands.find_next, commands.find_previous},
                              {commands.focus_graphs}});
  add_groups(addMenu("&Run"), {{commands.run, commands.compare_weights, commands.cancel},
                               {commands.choose_samples, commands.choose_metrics,
                                commands.ignore_padding, commands.show_all_examples}});
  add_groups(addMenu("&Analyse"), {{commands.diagnose, commands.show_findings,
                                    commands.show_changes, commands.show_tensors},
                                   {commands.try_fix, commands.bypass, commands.requantize,
                                    commands.keep_in_float, commands.end_what_if},
                                   {commands.repair, commands.find_recipe, commands.try_recipe,
                                    commands.export_recipe_python, commands.export_recipe_json},
                                   {commands.check_deployment, commands.export_reproducer}});
  addMenu("&Help")->addActions({commands.open_example, commands.show_keys, commands.about});
}

}  // namespace twinlens
