#include "ui/window/panels/verdict_bar.h"

#include <QBoxLayout>
#include <QPainter>
#include <QPushButton>
#include <QToolButton>

#include "ui/paint/text.h"
#include "ui/window/panels/labels.h"

namespace twinlens {
namespace {

// A next step's label, and the command that takes it.
std::pair<const char*, QAction*> button_for(NextStep step, const Commands& commands) {
  switch (step) {
    case NextStep::AddCandidate:
      return {"Add a candidate…", commands.add_candidate};
    case NextStep::Run:
      return {"Run the models", commands.run};
    case NextStep::Diagnose:
      return {"Find the cause…", commands.diagnose};
    case NextStep::TryFix:
      return {"Try the fix", commands.try_fix};
    case NextStep::Repair:
      return {"Repair…", commands.repair};
    case NextStep::FindRecipe:
      return {"Search for a recipe…", commands.find_recipe};
    case NextStep::TryRecipe:
      return {"Try the recipe", commands.try_recipe};
    case NextStep::ShowChanges:
      return {"Show the changes", commands.show_changes};
    case NextStep::EndWhatIf:
      return {"End the what-if", commands.end_what_if};
    case NextStep::ShowAllExamples:
      return {"Show all examples", commands.show_all_examples};
    case NextStep::ExportReproducer:
      return {"Export a reproducer…", commands.export_reproducer};
    case NextStep::Export:
      break;
  }
  return {"Export a report…", commands.export_file};
}

// A figure's name, value and note above each other, with a rule on their left.
class FigureTile : public QWidget {
 public:
  explicit FigureTile(const KeyFigure& figure) {
    setObjectName("key_figure");
    setAccessibleName(plain(figure.name.title));
    setAccessibleDescription(plain(figure.value + ' ' + figure.note).trimmed());
    setToolTip(tooltip(plain(figure.name.help)));
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(16, 0, 16, 0);
    column->setSpacing(0);
    const auto add = [&](std::string_view text, bool is_value) {
      auto* label = new QLabel;
      label->setTextFormat(Qt::PlainText);
      label->setText(plain(text));
      scale_font(*label, is_value ? 1.3 : 0.88, is_value);
      if (!is_value) label->setForegroundRole(QPalette::PlaceholderText);
      column->addWidget(label);
    };
    add(figure.name.title, false);
    add(figure.value, true);
    add(figure.note, false);
  }

 protected:
  void paintEvent(QPaintEvent* /*event*/) override {
    QPainter(this).fillRect(0, 4, 1, height() - 8, palette().mid());
  }
};

}  // namespace

VerdictBar::VerdictBar(Workspace& workspace, const Commands& commands)
    : QToolBar("Verdict"),
      workspace_(workspace),
      commands_(commands),
      headline_(new ElidedLabel("verdict_headline")),
      detail_(new ElidedLabel("verdict_detail")),
      show_place_(new QToolButton),
      figures_(new QHBoxLayout),
      next_(new QPushButton) {
  setObjectName("verdict");  // The saved layout refers to the bar by this name.
  setAccessibleName("Verdict");
  setMovable(false);
  toggleViewAction()->setVisible(false);
  scale_font(*headline_, 1.45, true);
  show_place_->setObjectName("show_place");
  show_place_->setText("Show");
  show_place_->setAccessibleName("Show this place in the graphs");
  next_->setObjectName("next_step");
  next_->setMinimumSize(136, 32);
  make_primary(*next_);
  figures_->setSpacing(0);

  auto* second_line = new QHBoxLayout;
  second_line->setSpacing(8);
  second_line->addWidget(detail_);
  second_line->addWidget(show_place_);
  second_line->addStretch(1);
  auto* sentences = new QVBoxLayout;
  sentences->setSpacing(1);
  sentences->addWidget(headline_);
  sentences->addLayout(second_line);
  auto* content = new QWidget;
  content->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
  auto* row = new QHBoxLayout(content);
  row->setContentsMargins(16, 3, 10, 4);
  row->addLayout(sentences, 1);
  row->addLayout(figures_);
  row->addWidget(next_);
  addWidget(content);

  connect(&workspace.session, &Session::looks_changed, this, &VerdictBar::show_verdict);
  connect(&workspace.jobs.models, &JobRunner::busy_changed, this, &VerdictBar::show_next_step);
  connect(next_, &QPushButton::clicked, this,
          [this] { button_for(verdict_.next, commands_).second->trigger(); });
  connect(show_place_, &QToolButton::clicked, this,
          [this] { workspace_.selection.go_to({false, block_}); });
}

void VerdictBar::show_verdict() {
  const Scene& scene = workspace_.session.scene();
  if (scene.is_empty()) return;
  const Outline& outline = scene.outline();
  verdict_ = verdict_of(*outline.report, outline.comparison(), scene.bands,
                        workspace_.history.without_what_if(outline));
  block_ = outline.block_of(verdict_);
  for (const auto& [label, text] :
       {std::pair(headline_, plain(verdict_.headline)), {detail_, plain(verdict_.detail)}}) {
    label->setText(text);
    label->setToolTip(tooltip(text));
  }
  setAccessibleDescription(headline_->text() + ". " + detail_->text());
  show_place_->setVisible(block_ != none);
  show_figures(verdict_.figures);
  show_next_step();
  update();
}

void VerdictBar::show_figures(const std::vector<KeyFigure>& figures) {
  while (const std::unique_ptr<QLayoutItem> item{figures_->takeAt(0)}) delete item->widget();
  for (const KeyFigure& figure : figures) figures_->addWidget(new FigureTile(figure));
}

// A second press during a job would only start that job again.
void VerdictBar::show_next_step() {
  const bool is_busy = workspace_.jobs.models.is_busy();
  next_->setText(is_busy ? "Working…" : button_for(verdict_.next, commands_).first);
  next_->setEnabled(!is_busy);
}

void VerdictBar::paintEvent(QPaintEvent* /*event*/) {
  const Scene& scene = workspace_.session.scene();
  const Theme& theme = scene.theme();
  const bool is_what_if = !scene.is_empty() && scene.outline().comparison().is_what_if();
  QPainter painter(this);
  painter.fillRect(rect(),
                   is_what_if ? blend(theme.card, theme.tint("changed"), 0.7F) : theme.card);
  painter.fillRect(0, height() - 1, width(), 1, theme.border);
  painter.fillRect(0, 0, 6, height(), theme.strong(health_tone(verdict_.health)));
}

}  // namespace twinlens
