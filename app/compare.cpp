#include <algorithm>

#include "app/commands.h"
#include "app/console.h"
#include "app/metric_flags.h"
#include "app/process.h"
#include "core/base/error.h"
#include "core/base/output_path.h"
#include "core/diagnose/objective.h"
#include "core/engine/study.h"
#include "core/text/output_text.h"
#include "core/text/pair_table.h"
#include "core/text/terminal.h"
#include "core/text/wording.h"

namespace twinlens {
namespace {

constexpr std::size_t rows_at_first = 20;

// Why the gates fail, if they do.
std::vector<std::string> gate_failures(const Report& report, std::optional<double> fail_under,
                                       const std::vector<MetricLimit>& limits) {
  std::vector<std::string> failures;
  for (const Comparison& comparison : report.candidates) {
    for (const MetricLimit& limit : limits) {
      std::ranges::move(shortfalls(comparison, limit), std::back_inserter(failures));
    }
    if (!fail_under) continue;
    if (comparison.measurements.outputs.empty()) {
      failures.push_back(
          comparison.model().path +
          ": returns no tensor and no number, so nothing was measured, and the gate fails.");
    }
    for (const std::size_t output : outputs_below(comparison.measurements.outputs, *fail_under)) {
      failures.push_back(shortfall_text(comparison, output, *fail_under));
    }
  }
  return failures;
}

}  // namespace

int execute(const CompareCommand& command) {
  const Files& files = command.files;
  std::vector<std::filesystem::path> outputs{command.json, command.csv};
  outputs.insert(outputs.end(), command.recipes.begin(), command.recipes.end());
  files.check_outputs(outputs);
  if (!files.pairs.empty()) {
    // The report may replace the one that gave the pairs, since it holds them too.
    for (const std::filesystem::path& path : std::span(outputs).subspan(1)) {
      check_not_an_input(path, std::array{files.pairs});
    }
  }
  for (const std::filesystem::path& path : command.recipes) {
    if (files.models.size() > 2 || (path.extension() != ".json" && path.extension() != ".py")) {
      fail("{}: a recipe is a .json or a .py file, for one candidate.", path.string());
    }
  }
  RunOptions options = files.run_options();
  if (!command.recipes.empty() && !options.has_target()) {
    fail("--recipe requires --target or --target-drop. Add one of them.");
  }
  std::vector<MetricLimit> limits;
  for (const std::string& text : command.max_drops) {
    require_metric(options.samples.metrics,
                   limits.emplace_back(parse_limit("--max-drop", text)).metric);
  }
  options.is_interrupted = poll_interrupt;
  const Progress progress = console_progress();
  const Report report = Study(files.models, files.study_options(), progress).run(options, progress);
  const std::vector<std::string> failures = gate_failures(report, command.fail_under, limits);
  print_warnings(report);
  if (!command.json.empty()) write_result(command.json, report_json(report));
  if (!command.csv.empty()) write_result(command.csv, pairs_csv(report));
  for (const std::filesystem::path& path : command.recipes) {
    if (const std::optional<Recipe>& recipe = report.candidates[0].diagnosis.recipe) {
      write_recipe(*recipe, path);
    }
  }
  if (std::ranges::none_of(outputs, is_standard_output)) {
    print_result(comparison_text(report, command.all ? none : rows_at_first));
  }

  for (const std::string& failure : failures) print_message(failure);
  if (report.partial) return RanInPart;
  return failures.empty() ? Done : BelowThreshold;
}

}  // namespace twinlens
