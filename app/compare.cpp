#include "app/commands.h"
#include "app/console.h"
#include "core/base/atomic_file.h"
#include "core/base/error.h"
#include "core/diagnose/objective.h"
#include "core/engine/study.h"
#include "core/text/pair_table.h"
#include "core/text/terminal.h"
#include "core/text/wording.h"

namespace twinlens {
namespace {

constexpr std::size_t rows_at_first = 20;

}  // namespace

int execute(const CompareCommand& command) {
  const Files& files = command.files;
  files.check_output(command.json);
  files.check_output(command.csv);
  for (const std::filesystem::path& path : command.recipes) {
    files.check_output(path);
    if (files.models.size() > 2 || (path.extension() != ".json" && path.extension() != ".py")) {
      fail("{}: a recipe is a .json or a .py file, for one candidate.", path.string());
    }
  }
  const RunOptions options = files.run_options();
  const Progress progress = console_progress();
  const Report report = Study(files.models, files.study_options(), progress).run(options, progress);
  print_warnings(report);
  if (!command.json.empty()) write_file(command.json, report_json(report));
  if (!command.csv.empty()) write_file(command.csv, pairs_csv(report));
  for (const std::filesystem::path& path : command.recipes) {
    if (const std::optional<Recipe>& recipe = report.candidates[0].diagnosis.recipe) {
      write_recipe(*recipe, path);
    }
  }
  print_result(comparison_text(report, command.all ? none : rows_at_first));

  bool passes = true;
  for (const Comparison& comparison : report.candidates) {
    if (!command.fail_under) break;
    for (const std::size_t output :
         outputs_below(comparison.measurements.outputs, *command.fail_under)) {
      print_message(shortfall_text(comparison, output, *command.fail_under));
      passes = false;
    }
  }
  if (report.partial) return RanInPart;
  return passes ? Done : BelowThreshold;
}

}  // namespace twinlens
