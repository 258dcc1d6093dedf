#include "ui/window/panels/docked_panels.h"

#include <QBoxLayout>
#include <QLabel>
#include <utility>
#include "core/text/finding_summary.h"
#include "ui/window/panels/depth_view.h"
#include "ui/window/panels/findings_list.h"
#include "ui/window/panels/inspector.h"
#include "ui/window/panels/item_text.h"
#include "ui/window/panels/module_tree.h"
#include "ui/window/panels/rows_view.h"

namespace twinlens {
namespace {

// Brings the panel to the front after each run that leaves it something to show. A what-if only
// carries an earlier diagnosis along, so it raises no panel.
void raise_after_run(Panel& panel, const Workspace& workspace,
                     bool (*has_content)(const Comparison&)) {
  const Session& session = workspace.session;
  QObject::connect(&workspace.analysis, &AnalysisRunner::ran, &panel, [&, has_content] {
    const Comparison& comparison = session.report()->comparison(session.presentation().candidate);
    if (!comparison.is_what_if() && has_content(comparison)) panel.bring_to_front();
  });
}

bool has_advice(const Comparison& comparison) {
  return comparison.diagnosis.recipe ||
         std::ranges::any_of(comparison.diagnosis.findings, explains_error);
}

}  // namespace

ModulesPanel::ModulesPanel(Workspace& workspace) : Panel("Modules", "Modules") {
  setWidget(new ModuleTree(workspace.session, workspace.selection));
}

InspectorPanel::InspectorPanel(Workspace& workspace, const Commands& commands)
    : Panel("Inspector", "Inspector"),
      inspector_(new Inspector(workspace.session, workspace.selection)) {
  setWidget(inspector_);
  connect(inspector_, &Inspector::link_clicked, this, &Panel::link_clicked);
  connect(commands.edit_note, &QAction::triggered, this, [this] {
    show();
    inspector_->edit_note();
  });
}

ChartView& InspectorPanel::chart() const { return inspector_->chart(); }

ChartView& InspectorPanel::depth_chart() const { return inspector_->depth_chart(); }

std::size_t InspectorPanel::result() const { return inspector_->result(); }

TablePanel::TablePanel(const char* saved_name, const QString& title, const char* noun,
                       Rows (*make_rows)(const Outline&), Workspace& workspace)
    : Panel(saved_name, title) {
  auto* table = new RowsView(noun, make_rows, workspace.session, workspace.selection);
  setWidget(table);
  connect(this, &QDockWidget::visibilityChanged, table, &RowsView::set_on_show);
}

ChangesPanel::ChangesPanel(Workspace& workspace, const Commands& commands)
    : TablePanel("Changes", "Changes", "changes", change_rows, workspace) {
  connect(commands.show_changes, &QAction::triggered, this, &Panel::bring_to_front);
}

DepthPanel::DepthPanel(Workspace& workspace)
    : Panel("SQNR Along the Model", "SQNR Along the Model"),
      chart_(new DepthView(workspace.session, workspace.selection)) {
  chart_->setObjectName("depth");
  setWidget(chart_);
}

FindingsPanel::FindingsPanel(Workspace& workspace, const Commands& commands)
    : Panel("Findings", "Findings"), list_(new FindingsList(workspace)) {
  setWidget(list_);
  const Session& session = workspace.session;
  connect(list_, &FindingsList::link_clicked, this, &Panel::link_clicked);
  connect(commands.show_findings, &QAction::triggered, this, &Panel::bring_to_front);
  connect(&session, &Session::outline_changed, this, [this, &session] {
    const std::size_t count = session.scene().outline().comparison().diagnosis.findings.size();
    setWindowTitle(count == 0 ? "Findings" : QString("Findings (%1)").arg(count));
  });
  connect(&session, &Session::replaced, this, [this, &session] {
    if (has_advice(session.scene().outline().comparison())) bring_to_front();
  });
  raise_after_run(*this, workspace, has_advice);
}

void FindingsPanel::show_recipe() {
  bring_to_front();
  list_->show_recipe();
}

RecipePanel::RecipePanel(Workspace& workspace)
    : Panel("Recipe", "Recipe"),
      chart_(new ChartView("Quality against size",
                           [] { return ExportOptions{.subject = Subject::Recipe}; })),
      links_(new QLabel) {
  chart_->setObjectName("recipe");
  links_->setObjectName("recipe_links");
  links_->setTextFormat(Qt::RichText);
  links_->setAccessibleName("What to do with the recipe");
  links_->setTextInteractionFlags(Qt::LinksAccessibleByMouse | Qt::LinksAccessibleByKeyboard);
  links_->setContentsMargins(8, 0, 8, 3);
  links_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  links_->hide();
  auto* content = new QWidget;
  content->setBackgroundRole(QPalette::Base);
  content->setAutoFillBackground(true);
  auto* column = new QVBoxLayout(content);
  column->setContentsMargins({});
  column->setSpacing(0);
  column->addWidget(chart_, 1);
  column->addWidget(links_);
  setWidget(content);

  connect(links_, &QLabel::linkActivated, this, [this](const QString& address) {
    if (const auto link = PageLink::from_address(address)) emit link_clicked(*link);
  });
  connect(&workspace.session, &Session::looks_changed, this,
          [this, &workspace] { show_recipe(workspace.session.scene()); });
  raise_after_run(*this, workspace, [](const Comparison& comparison) {
    return comparison.diagnosis.recipe && !comparison.diagnosis.recipe->float32;
  });
}

void RecipePanel::show_recipe(const Scene& scene) {
  if (scene.is_empty()) return;
  chart_->set_chart(recipe_chart(scene),
                    "Choose Analyse > Search for a Recipe to find layers to leave in float.");
  const QString links = recipe_links(scene);
  links_->setText(links);
  links_->setVisible(!links.isEmpty());
}

DockedPanels::DockedPanels(Workspace& workspace, const Commands& commands)
    : modules(workspace),
      inspector(workspace, commands),
      pairs("Pairs", "Pairs", "pairs", pair_rows, workspace),
      depth(workspace),
      changes(workspace, commands),
      quantizers("Quantizers", "Quantizers", "quantizers", quantizer_rows, workspace),
      candidates("Candidates", "Candidates", "candidates", candidate_table, workspace),
      examples(workspace),
      findings(workspace, commands),
      recipe(workspace) {}

std::array<Panel*, 10> DockedPanels::all() {
  return {&findings, &modules,  &inspector,  &pairs, &quantizers,
          &changes,  &examples, &candidates, &depth, &recipe};
}

std::array<Panel*, 7> DockedPanels::drawer() {
  return {&pairs, &quantizers, &changes, &examples, &candidates, &depth, &recipe};
}

bool DockedPanels::has_content(const Panel& panel, const Outline& outline) const {
  if (&panel == &quantizers) {
    return !outline.model(outline.is_alone() ? Reference : Candidate).quantizers.empty();
  }
  if (&panel == &candidates) return outline.report->candidates.size() > 1;
  if (&panel == &examples) return outline.comparison().measurements.answers.has_value();
  if (&panel == &recipe) return outline.comparison().diagnosis.recipe.has_value();
  return &panel == &pairs || !outline.is_alone();
}

std::array<ChartView*, 4> DockedPanels::charts() const {
  return {&depth.chart(), &inspector.depth_chart(), &recipe.chart(), &inspector.chart()};
}

}  // namespace twinlens
