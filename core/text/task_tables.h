// The tables of metrics, changed answers and classes, for the window, the terminal and the exports.
#pragma once

#include <string>
#include <vector>

#include "core/results/report.h"
#include "core/text/figure_names.h"

namespace twinlens {

// A table of text.
struct TaskTable {
  std::string title;
  std::vector<FigureName> columns;
  std::vector<std::vector<std::string>> rows;
  std::size_t first_figure = 1;  // The columns from this one on are aligned to the right.
  std::vector<std::string> notes;
  bool is_metrics = false;  // A page shows this table open, and folds the others.

  // The columns' titles, and then the rows.
  std::vector<std::vector<std::string>> with_titles() const;
};

// A row for each listed example whose answer changed, up to `most_rows`.
TaskTable changed_answers_table(const Report& report, const Answers& answers,
                                std::size_t most_rows);

// A row for each class, up to `most_rows`. Those that lose most come first.
TaskTable classes_table(const Report& report, const Answers& answers, std::size_t most_rows);

// Those of these tables, and of a deployment's and the metrics', that have any row.
std::vector<TaskTable> task_tables(const Report& report, const Comparison& comparison,
                                   std::size_t most_rows);

}  // namespace twinlens
