#include "core/text/task_tables.h"

#include <fmt/format.h>

#include <span>

#include "core/base/printable.h"
#include "core/text/deployment_text.h"
#include "core/text/metric_text.h"
#include "core/text/wording.h"

namespace twinlens {
namespace {

std::string class_text(const Report& report, std::optional<std::int64_t> label) {
  if (!label) return {};
  if (*label == -1) return "NaN";
  const auto index = static_cast<std::size_t>(*label);
  return index < report.class_names.size()
             ? fmt::format("{} ({})", report.class_names[index], index)
             : std::to_string(*label);
}

std::string stored_text(const ChangedExample& changed) {
  return changed.file + (changed.row ? fmt::format(", row {}", *changed.row) : "") +
         (changed.position
              ? fmt::format("{}position {}", changed.file.empty() ? "" : ", ", *changed.position)
              : "");
}

const char* outcome_text(const ChangedExample& changed) {
  if (changed.answers[Reference] == changed.label) return "now wrong";
  return changed.answers[Candidate] == changed.label ? "now right" : "still wrong";
}

template <typename Item>
std::span<const Item> first_of(const std::vector<Item>& items, std::size_t most) {
  return std::span(items).first(std::min(items.size(), most));
}

TaskTable metrics_table(const Comparison& comparison) {
  TaskTable table{
      .title = "Metrics",
      .columns =
          {{"Metric"}, {"Reference"}, {"Candidate"}, {"Change"}, {"95% interval"}, {"Examples"}},
      .is_metrics = true};
  for (const Metric& metric : comparison.measurements.metrics) {
    const bool has_both = metric.has_ground_truth;
    table.rows.push_back(
        {metric_title(metric, comparison.structure),
         has_both ? metric_value_text(metric.kind, metric.reference) : "",
         metric.is_exact ? "exact" : metric_value_text(metric.kind, metric.candidate),
         has_both ? metric_change_text(metric) : "", metric_interval_text(metric),
         std::to_string(metric.examples)});
    if (std::string note = metric_chance_text(metric); !note.empty()) {
      table.notes.push_back(std::move(note));
    }
  }
  return table;
}

}  // namespace

std::vector<std::vector<std::string>> TaskTable::with_titles() const {
  std::vector<std::vector<std::string>> all(1);
  for (const FigureName& column : columns) all[0].emplace_back(column.title);
  all.insert(all.end(), rows.begin(), rows.end());
  return all;
}

TaskTable changed_answers_table(const Report& report, const Answers& answers,
                                std::size_t most_rows) {
  TaskTable table{
      .title = fmt::format("Answers changed in {} of {}", answers.changed,
                           counted(answers.examples, "example")),
      .columns = {
          {"Stored in", "The example's file, and its row and first changed position, from 0."},
          {"Example", "Its number among the rows of all samples, from 0."},
          {"Reference", "The class that the reference chooses."},
          {"Candidate", "The class that the candidate chooses."}}};
  const bool has_labels = !answers.changed_examples.empty() && answers.changed_examples[0].label;
  if (has_labels) {
    table.columns.insert(
        table.columns.end(),
        {{"Label", "The right class."}, {"Outcome", "Whether the candidate's answer is right."}});
  }
  for (const ChangedExample& changed : first_of(answers.changed_examples, most_rows)) {
    std::vector<std::string>& row =
        table.rows.emplace_back(std::vector{stored_text(changed), std::to_string(changed.example),
                                            class_text(report, changed.answers[Reference]),
                                            class_text(report, changed.answers[Candidate])});
    if (has_labels) {
      row.insert(row.end(), {class_text(report, changed.label), outcome_text(changed)});
    }
  }
  if (table.rows.size() < answers.changed) {
    table.title += fmt::format("; the first {}", table.rows.size());
  }
  return table;
}

TaskTable classes_table(const Report& report, const Answers& answers, std::size_t most_rows) {
  TaskTable table{.title = "Accuracy for each class",
                  .columns = {{"Class", "The label."},
                              {"Count", "How many examples, or tokens, have this label."},
                              {"Reference", "How often the reference is right on them."},
                              {"Candidate", "How often the candidate is right on them."},
                              {"Change", "How many more of them the candidate gets right."}}};
  for (const ClassChange& each : first_of(answers.classes, most_rows)) {
    if (answers.classes.size() > most_rows && each.right[Candidate] >= each.right[Reference]) break;
    const auto share = [&](Side side) {
      return percent_text(static_cast<double>(each.right[side]) /
                          static_cast<double>(each.examples));
    };
    const double change =
        static_cast<double>(each.right[Candidate]) - static_cast<double>(each.right[Reference]);
    table.rows.push_back({class_text(report, each.label), std::to_string(each.examples),
                          share(Reference), share(Candidate),
                          change == 0 ? "0" : fmt::format("{:+.0f}", change)});
  }
  if (table.rows.size() < answers.classes.size()) {
    table.title = fmt::format("Accuracy for the {} of {} classes that lose most", table.rows.size(),
                              answers.classes.size());
  }
  return table;
}

std::vector<TaskTable> task_tables(const Report& report, const Comparison& comparison,
                                   std::size_t most_rows) {
  std::vector<TaskTable> tables{deployment_table(comparison, most_rows), metrics_table(comparison)};
  if (const std::optional<Answers>& answers = comparison.measurements.answers;
      answers && answers->changed > 0) {
    tables.push_back(changed_answers_table(report, *answers, most_rows));
    tables.push_back(classes_table(report, *answers, most_rows));
  }
  std::erase_if(tables, [](const TaskTable& table) { return table.rows.empty(); });
  return tables;
}

}  // namespace twinlens
