#include "ui/window/shell/tool_bar.h"

#include <QComboBox>
#include <QLabel>
#include <QStandardItemModel>
#include <QToolButton>

#include "core/text/wording.h"
#include "ui/paint/text.h"
#include "ui/window/panels/icons.h"
#include "ui/window/panels/search_box.h"
#include "ui/window/shell/command_states.h"

namespace twinlens {

ToolBar::ToolBar(Workspace& workspace, const Commands& commands, const QMenuBar& menus)
    : QToolBar("Toolbar"),
      session_(workspace.session),
      colours_(new QComboBox),
      candidates_(new QComboBox) {
  setObjectName("toolbar");  // The saved layout refers to the toolbar by this name.
  setMovable(false);
  toggleViewAction()->setVisible(false);
  setIconSize({18, 18});
  add_button(commands.open, "open", "Open");
  add_button(commands.choose_samples, "samples", "Samples");
  add_button(commands.run, "run", "Run");
  add_button(commands.diagnose, "diagnose", "Diagnose");
  add_button(commands.repair, "repair", "Repair");
  add_button(commands.export_file, "export", "Export");
  addSeparator();
  add_button(commands.back, "back");
  add_button(commands.forward, "forward");
  add_button(commands.next_worst, "worst", "Next worst");
  addSeparator();
  add_colour_list();
  add_candidate_list();
  addWidget(new SearchBox(workspace.selection, commands, menus));
  follow_workspace(workspace, this, [this] { follow_session(); });
}

void ToolBar::add_button(QAction* command, const char* icon_name, const QString& label) {
  command->setIcon(icon(icon_name));
  command->setIconVisibleInMenu(false);
  addAction(command);
  if (label.isEmpty()) return;
  command->setIconText(label);
  qobject_cast<QToolButton*>(widgetForAction(command))
      ->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
}

void ToolBar::add_colour_list() {
  colours_->setObjectName("colour_by");
  colours_->setAccessibleName("Colour by");
  for (const ColourMode& mode : colour_modes()) {
    colours_->addItem(plain(mode.title));
    colours_->setItemData(colours_->count() - 1, tooltip(plain(mode.help)), Qt::ToolTipRole);
  }
  connect(colours_, &QComboBox::activated, this, [this](int row) {
    session_.colour_by(colour_modes()[static_cast<std::size_t>(row)].key);
  });
  needing_models_.push_back(addWidget(new QLabel(" Colour by ")));
  needing_models_.push_back(addWidget(colours_));
}

void ToolBar::add_candidate_list() {
  candidates_->setObjectName("candidate");
  candidates_->setAccessibleName("Candidate");
  candidates_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  candidates_->setMaximumWidth(260);
  connect(candidates_, &QComboBox::activated, this, [this](int row) {
    Presentation presentation = session_.presentation();
    presentation.candidate = static_cast<std::size_t>(row);
    session_.present(presentation);
  });
  addWidget(new QLabel(" "));
  candidates_holder_ = addWidget(candidates_);
}

void ToolBar::follow_session() {
  const Scene& scene = session_.scene();
  for (QAction* holder : needing_models_) holder->setEnabled(!scene.is_empty());
  candidates_holder_->setVisible(!scene.is_empty() &&
                                 scene.outline().report->candidates.size() > 1);
  if (scene.is_empty()) return;
  const auto* entries = qobject_cast<QStandardItemModel*>(colours_->model());
  for (int row = 0; const ColourMode& mode : colour_modes()) {
    if (&mode == &scene.colouring->mode()) colours_->setCurrentIndex(row);
    entries->item(row++)->setEnabled(mode.applies_to(scene.outline()));
  }
  candidates_->clear();
  for (const Comparison& comparison : scene.outline().report->candidates) {
    candidates_->addItem(
        plain(column_name(comparison) + "  " + headline(worst_output(comparison))));
  }
  candidates_->setCurrentIndex(static_cast<int>(session_.presentation().candidate));
}

}  // namespace twinlens
