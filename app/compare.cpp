#include <algorithm>

#include "app/commands.h"
#include "app/console.h"
#include "app/metric_flags.h"
#include "app/process.h"
#include "core/base/error.h"
#include "core/base/number_text.h"
#include "core/base/output_path.h"
#include "core/diagnose/objective.h"
#include "core/engine/study.h"
#include "core/text/deployment_text.h"
#include "core/text/output_text.h"
#include "core/text/pair_table.h"
#include "core/text/terminal.h"
#include "core/text/wording.h"
#include "ui/session/pictures.h"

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
          model_label(comparison.model()) +
          ": returns no tensor and no number, so nothing was measured, and the gate fails.");
    }
    for (const std::size_t output : outputs_below(comparison.measurements.outputs, *fail_under)) {
      failures.push_back(shortfall_text(comparison, output, *fail_under));
    }
  }
  return failures;
}

std::vector<std::filesystem::path> outputs_of(const Outcome& outcome) {
  std::vector<std::filesystem::path> outputs{outcome.json, outcome.csv};
  outputs.insert(outputs.end(), outcome.recipes.begin(), outcome.recipes.end());
  return outputs;
}

void check_recipes(const Outcome& outcome, std::size_t candidates, bool has_target) {
  for (const std::filesystem::path& path : outcome.recipes) {
    if (candidates > 1 || (path.extension() != ".json" && path.extension() != ".py")) {
      fail("{}: a recipe is a .json or a .py file, for one candidate.", path.string());
    }
    if (!has_target) {
      fail("--recipe requires --target, --target-drop or --simulate. Add one of them.");
    }
  }
}

std::vector<MetricLimit> limits_of(const Outcome& outcome) {
  std::vector<MetricLimit> limits;
  limits.reserve(outcome.max_drops.size());
  for (const std::string& text : outcome.max_drops) {
    limits.push_back(parse_limit("--max-drop", text));
  }
  return limits;
}

// Writes and prints the results, and returns the exit code.
int deliver(const Report& report, const Outcome& outcome) {
  const std::vector<std::string> failures =
      gate_failures(report, outcome.fail_under, limits_of(outcome));
  print_warnings(report);
  if (!outcome.json.empty()) write_result(outcome.json, report_json(report));
  if (!outcome.csv.empty()) write_result(outcome.csv, pairs_csv(report));
  for (const std::filesystem::path& path : outcome.recipes) {
    if (const std::optional<Recipe>& recipe = report.candidates[0].diagnosis.recipe) {
      write_recipe(*recipe, path);
    }
  }
  if (std::ranges::none_of(outputs_of(outcome), is_standard_output)) {
    print_result(comparison_text(report, outcome.all ? none : rows_at_first));
  }
  for (const std::string& failure : failures) print_message(failure);
  if (report.partial) return RanInPart;
  const bool falls_short =
      outcome.needs_recipe && !report.candidates[0].diagnosis.recipe.value_or(Recipe()).reached;
  return failures.empty() && !falls_short ? Done : BelowThreshold;
}

void write_reproducer(const Study& study, const Report& report, const std::filesystem::path& folder,
                      const Progress& progress) {
  for (std::size_t at = 0; at < report.candidates.size(); ++at) {
    if (const std::optional<std::size_t> finding = first_reproducible(report.candidates[at])) {
      study.write_reproducer(folder, report, at, *finding, progress);
      print_message("Wrote the reproducer to " + folder.string());
      return;
    }
  }
  print_message("No stretch is to blame, so no reproducer was written.");
}

Shard parse_shard(const std::string& text) {
  const std::size_t slash = text.find('/');
  const auto index = parse_number<std::size_t>(text.substr(0, slash));
  const auto count =
      slash == std::string::npos ? std::nullopt : parse_number<std::size_t>(text.substr(slash + 1));
  if (!index || !count || *index >= *count) {
    fail("--shard {}: give K/N, with K from 0 to one less than N, as in --shard 0/8.", text);
  }
  return {*index, *count};
}

}  // namespace

int execute(const CompareCommand& command) {
  const Files& files = command.files;
  const Outcome& outcome = command.outcome;
  const std::vector<std::filesystem::path> paths = files.paths();
  if (paths.size() < 2) {
    fail(
        "{}: there is nothing to compare it with. Name a candidate after it, or add --recorded, "
        "--runtime or --simulate.",
        paths[0].string());
  }
  if (!command.reproducer.empty()) {
    if (files.recorded.empty() && files.runtime.empty()) {
      fail("--reproducer requires --recorded or --runtime. Add one of them.");
    }
    check_reproducer_folder(command.reproducer);
  }
  const std::vector<std::filesystem::path> outputs = outputs_of(outcome);
  files.check_outputs(outputs);
  if (!files.pairs.empty()) {
    // The report may replace the one that gave the pairs, since it holds them too.
    for (const std::filesystem::path& path :
         std::span(outputs).subspan(command.shard.empty() ? 1 : 0)) {
      check_not_an_input(path, std::array{files.pairs});
    }
  }
  RunOptions options = files.run_options();
  check_recipes(outcome, paths.size() - 1, options.has_target() || !files.simulated.empty());
  for (const MetricLimit& limit : limits_of(outcome)) {
    require_metric(options.samples.metrics, limit.metric);
  }
  const Progress progress = console_progress();
  if (!command.shard.empty()) {
    const Shard shard = parse_shard(command.shard);
    write_result(
        outcome.json,
        Study(files.models, files.study_options(), progress).run_shard(options, shard, progress));
    return Done;
  }
  options.is_interrupted = poll_interrupt;
  const Study study(paths, files.study_options(), progress);
  const Report report = study.run(options, progress);
  const int code = deliver(report, outcome);
  if (!command.reproducer.empty()) write_reproducer(study, report, command.reproducer, progress);
  return code;
}

int execute(const MergeCommand& command) {
  const auto check_outputs = [&](const std::vector<std::filesystem::path>& inputs) {
    Files{.models = inputs}.check_outputs(outputs_of(command.outcome));
  };
  check_outputs(command.parts);
  limits_of(command.outcome);
  for (const std::filesystem::path& library : command.libraries) load_operators(library);
  const Report report = Study::merge_parts(
      command.parts, {decode_picture, command.threads, check_outputs}, console_progress());
  check_recipes(command.outcome, report.candidates.size(),
                report.candidates[0].diagnosis.recipe.has_value());
  return deliver(report, command.outcome);
}

}  // namespace twinlens
