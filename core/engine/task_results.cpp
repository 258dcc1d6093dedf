#include "core/engine/task_results.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/enum_names.h"
#include "core/text/metric_text.h"
#include "core/text/wording.h"

namespace twinlens {
namespace {

// Why a metric that was measured on some samples is not in the results.
std::string missing_text(const MetricSums& metric, const TaskSums& sums) {
  const std::string_view name = enum_name(metric.kind);
  if (metric.samples < sums.samples) {
    return fmt::format(
        "The metric {} fits only {} of {} samples, so it is left out. Choose one with --metric.",
        name, metric.samples, sums.samples);
  }
  return fmt::format(
      "The metric {} has too few examples that are not padding or ignored. Give more samples.",
      name);
}

std::vector<std::string> warnings_for(const TaskSums& sums, const std::vector<Metric>& metrics,
                                      const Report& report) {
  std::vector<std::string> warnings;
  if (report.padded_share && !report.source.ignore_padding) {
    warnings.push_back(padding_warning(*report.padded_share));
  }
  if (!sums.problem.empty()) warnings.push_back("Not every metric was measured. " + sums.problem);
  for (const MetricSums& each : sums.metrics) {
    const bool is_measured = std::ranges::count(metrics, each.kind, &Metric::kind) > 0;
    const bool is_wanted = each.has_ground_truth || !report.source.metrics.chosen.empty();
    if (!is_measured && is_wanted && sums.problem.empty()) {
      warnings.push_back(missing_text(each, sums));
    }
    if (each.has_ground_truth && each.classes > 0 && !report.class_names.empty() &&
        each.classes != std::ssize(report.class_names)) {
      warnings.push_back(
          fmt::format("There are {} class folders, numbered in name order, but the model scores {} "
                      "classes. If its "
                      "numbers differ, give them with --labels.",
                      report.class_names.size(), each.classes));
    }
  }
  if (const auto guess = std::ranges::find_if(metrics, &Metric::is_near_guessing);
      guess != metrics.end()) {
    warnings.push_back(guessing_text(*guess));
  }
  return warnings;
}

}  // namespace

Scoring scoring_for(const RunOptions& options) {
  return {.metrics = options.samples.metrics,
          .is_on = !options.example,
          .requires_labels = !options.samples.labels.empty(),
          .ignore_padding = options.samples.ignore_padding};
}

Scoring sweep_scoring(const RunOptions& options, const Objective& objective) {
  Scoring scoring = scoring_for(options);
  scoring.is_on = scoring.adds_stand_in = objective.metric.has_value();
  if (objective.metric) {
    scoring.metrics.chosen = {{*objective.metric, std::to_string(objective.output.value_or(0))}};
  }
  return scoring;
}

Objective resolved_objective(const RunOptions& options, const Comparison& comparison) {
  const Objective& objective = options.objective;
  if (!objective.metric) return objective;
  for (const Metric& metric : comparison.measurements.metrics) {
    if (metric.kind != objective.metric ||
        objective.output.value_or(metric.output) != metric.output) {
      continue;
    }
    if (options.target_drop && !metric.reference) fail("{}", no_drop_text(metric));
    return {metric.output, metric.kind};
  }
  fail("{}: has no {} on these samples, so that cannot be the objective. Choose another.",
       comparison.model().path, enum_name(*objective.metric));
}

void complete_task(const TaskSums& sums, const SampleSet& set, std::size_t candidate,
                   Report& report) {
  Measurements& measurements = report.candidates[candidate].measurements;
  if (sums.padded_tokens > 0) {
    report.padded_share =
        static_cast<double>(sums.padded_tokens) / static_cast<double>(sums.tokens);
  }
  if (measurements.answers) {
    for (ChangedExample& changed : measurements.answers->changed_examples) {
      ExamplePlace place = set.place_of(changed.example);
      changed.file = std::move(place.file);
      changed.row = place.row;
      changed.is_picture = place.is_picture;
    }
  }
  for (std::string& warning : warnings_for(sums, measurements.metrics, report)) {
    if (std::ranges::count(report.warnings, warning) == 0) {
      report.warnings.push_back(std::move(warning));
    }
  }
}

}  // namespace twinlens
