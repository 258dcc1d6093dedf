#include "ui/window/panels/examples_panel.h"

#include <QBoxLayout>
#include <QLabel>
#include <QSplitter>

#include "core/text/task_tables.h"
#include "ui/paint/text.h"
#include "ui/window/panels/labels.h"
#include "ui/window/panels/rows_view.h"

namespace twinlens {
namespace {

// `rank` gives the value by which a row's figure in a column is sorted.
Rows rows_from(const TaskTable& source,
               const std::function<double(std::size_t, std::size_t)>& rank) {
  const auto table = std::make_shared<const TaskTable>(source);
  Rows rows{.blocks = std::vector(table->rows.size(), none)};
  for (std::size_t at = 0; at < table->columns.size(); ++at) {
    Rows::Column& column =
        rows.columns.emplace_back(plain(table->columns[at].title), plain(table->columns[at].help),
                                  [table, at](std::size_t row) { return table->rows[row][at]; });
    if (at >= table->first_figure) {
      column.rank = [rank, at](std::size_t row) { return rank(row, at); };
    }
  }
  return rows;
}

Rows class_rows(const Outline& outline) {
  const std::optional<Answers>& answers = outline.comparison().measurements.answers;
  if (!answers) return {};
  return rows_from(
      classes_table(*outline.report, *answers, none),
      [&classes = answers->classes](std::size_t row, std::size_t column) {
        const auto count = static_cast<double>(classes[row].examples);
        const auto ours = static_cast<double>(classes[row].right[Reference]);
        const auto theirs = static_cast<double>(classes[row].right[Candidate]);
        return std::array{count, ours / count, theirs / count, theirs - ours}.at(column - 1);
      });
}

// A table below its title.
QWidget* titled(QLabel* title, RowsView* table) {
  auto* box = new QWidget;
  auto* column = new QVBoxLayout(box);
  column->setContentsMargins({});
  column->setSpacing(0);
  title->setContentsMargins(6, 3, 6, 3);
  column->addWidget(title);
  column->addWidget(table, 1);
  return box;
}

}  // namespace

ExamplesPanel::ExamplesPanel(Workspace& workspace)
    : Panel("Examples", "Examples"), workspace_(workspace) {
  Session& session = workspace.session;
  auto* examples = new RowsView(
      "examples", [this](const Outline& outline) { return example_rows(outline); }, session,
      workspace.selection);
  auto* classes = new RowsView("classes", class_rows, session, workspace.selection);
  auto* title = new ElidedLabel("examples_title");
  auto* classes_title = new ElidedLabel("classes_title");
  classes_title->setText("Accuracy for each class");
  QWidget* class_box = titled(classes_title, classes);
  auto* splitter = new QSplitter;
  splitter->addWidget(titled(title, examples));
  splitter->addWidget(class_box);
  splitter->setSizes({600, 400});
  splitter->setChildrenCollapsible(false);
  setWidget(splitter);
  for (const RowsView* table : {examples, classes}) {
    connect(this, &QDockWidget::visibilityChanged, table, &RowsView::set_on_show);
  }
  connect(&thumbnails_, &Thumbnails::loaded, examples,
          [examples] { examples->viewport()->update(); });
  connect(&session, &Session::outline_changed, this, [&session, title, class_box] {
    const Outline& outline = session.scene().outline();
    const std::optional<Answers>& answers = outline.comparison().measurements.answers;
    class_box->setVisible(answers && !answers->classes.empty());
    title->setText(answers ? plain(changed_answers_table(*outline.report, *answers, none).title) +
                                 (answers->changed > 0
                                      ? ". Choose one to see the graphs' figures for it alone."
                                      : "")
                           : QString());
  });
}

Rows ExamplesPanel::example_rows(const Outline& outline) {
  const Report& report = *outline.report;
  const std::optional<Answers>& answers = outline.comparison().measurements.answers;
  if (!answers) {
    return {.placeholder =
                "Run a model that chooses classes or tokens to see which answers change."};
  }
  const std::vector<ChangedExample>& listed = answers->changed_examples;
  Rows rows = rows_from(changed_answers_table(report, *answers, none), [&listed](
                                                                           std::size_t row,
                                                                           std::size_t column) {
    const auto& [ours, theirs] = listed[row].answers;
    const std::int64_t label = listed[row].label.value_or(0);
    const std::int64_t outcome =
        static_cast<int>(theirs == label) - static_cast<int>(ours == label);
    return static_cast<double>(
        std::array{static_cast<std::int64_t>(listed[row].example), ours, theirs, label, outcome}.at(
            column - 1));
  });
  rows.placeholder = "The two models give the same answer for every example.";
  rows.choose = [this, &listed](std::size_t row) {
    workspace_.what_ifs.show_example(listed[row].example);
  };
  const auto shown =
      std::ranges::find(listed, report.example.value_or(none), &ChangedExample::example);
  if (shown != listed.end()) rows.chosen = shown - listed.begin();
  if (std::ranges::none_of(listed, &ChangedExample::is_picture)) return rows;
  Paths files;
  for (const ChangedExample& changed : listed) {
    std::error_code ignored;
    files.push_back(is_directory(report.source.path, ignored) ? report.source.path / changed.file
                                                              : report.source.path);
  }
  thumbnails_.load(files);
  rows.picture_side = Thumbnails::side;
  rows.picture = [this, files](std::size_t row) { return thumbnails_.of(files[row]); };
  return rows;
}

}  // namespace twinlens
