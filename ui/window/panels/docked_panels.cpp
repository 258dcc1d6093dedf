#include "ui/window/panels/docked_panels.h"

#include <QBoxLayout>
#include <QLabel>
#include <utility>
#include "ui/window/panels/inspector.h"
#include "ui/window/panels/item_text.h"
#include "ui/window/panels/module_tree.h"
#include "ui/window/panels/page_view.h"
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
      chart_(new ChartView("SQNR along the model", [this] {
        return ExportOptions{.subject = Subject::Depth, .shown = chart_->state().shown};
      })) {
  chart_->setObjectName("depth");
  setWidget(chart_);
  const auto mark_selection = [this, &workspace] {
    chart_->set_selected(workspace.selection.item());
  };
  connect(&workspace.selection, &Selection::selected, this, mark_selection);
  connect(&workspace.session, &Session::looks_changed, this, [this, &workspace, mark_selection] {
    mark_selection();
    show_chart(workspace.session.scene());
  });
  connect(chart_, &ChartView::picked, this,
          [&workspace](std::size_t block) { workspace.selection.go_to({false, block}); });
}

void DepthPanel::show_chart(const Scene& scene) {
  if (scene.is_empty()) return;
  if (scene.outline().is_alone()) {
    chart_->set_chart(nullptr, "Add a candidate to compare this model with.");
    return;
  }
  const bool has_run = scene.outline().report->samples > 0;
  chart_->set_chart(depth_chart(scene), has_run ? "No pair has an SQNR."
                                                : "Run the models to see where the SQNR falls.");
}

FindingsPanel::FindingsPanel(Workspace& workspace, const Commands& commands)
    : Panel("Findings", "Findings"), page_(new PageView("findings", "Findings")) {
  setWidget(page_);
  connect(page_, &PageView::link_clicked, this, &Panel::link_clicked);
  connect(&workspace.session, &Session::looks_changed, this,
          [this, &workspace] { show_page(workspace.session.scene()); });
  connect(commands.show_findings, &QAction::triggered, this, &Panel::bring_to_front);
  raise_after_run(*this, workspace, [](const Comparison& comparison) {
    return comparison.diagnosis.took_extra_runs();
  });
}

void FindingsPanel::show_recipe() {
  bring_to_front();
  page_->scrollToAnchor(recipe_anchor);
}

void FindingsPanel::show_page(const Scene& scene) {
  if (scene.is_empty()) return;
  // Setting the same page again would scroll it back to the top.
  const QString html = findings_page(scene);
  if (std::exchange(html_, html) != html) page_->setHtml(html);
}

RecipePanel::RecipePanel(Workspace& workspace)
    : Panel("Recipe", "Recipe"),
      chart_(new ChartView("Output SQNR against size",
                           [] { return ExportOptions{.subject = Subject::Recipe}; })),
      links_(new QLabel) {
  chart_->setObjectName("recipe");
  links_->setObjectName("recipe_links");
  links_->setTextFormat(Qt::RichText);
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
    return comparison.diagnosis.recipe.has_value();
  });
}

void RecipePanel::show_recipe(const Scene& scene) {
  if (scene.is_empty()) return;
  chart_->set_chart(recipe_chart(scene),
                    "Choose Analyse > Diagnose, and search for layers to leave in float.");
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
      findings(workspace, commands),
      recipe(workspace) {}

std::array<Panel*, 8> DockedPanels::all() {
  return {&modules, &inspector, &pairs, &depth, &changes, &quantizers, &findings, &recipe};
}

std::array<ChartView*, 3> DockedPanels::charts() const {
  return {&depth.chart(), &recipe.chart(), &inspector.chart()};
}

}  // namespace twinlens
