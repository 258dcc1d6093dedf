#include <fmt/ranges.h>

#include "app/commands.h"
#include "app/console.h"
#include "app/process.h"
#include "core/base/enum_names.h"
#include "core/base/error.h"
#include "core/base/output_path.h"
#include "core/engine/repairer.h"
#include "core/text/terminal.h"

namespace twinlens {
namespace {

std::set<RepairKind> kinds_named(const std::vector<std::string>& names) {
  std::set<RepairKind> kinds;
  for (const std::string& name : names) {
    const std::optional<RepairKind> kind = enum_named<RepairKind>(name);
    if (!kind) {
      fail("--allow {}: there is no such kind. Choose among {}.", name, repair_kind_names());
    }
    kinds.insert(*kind);
  }
  return kinds;
}

// For a file that cannot be rewritten, such as TorchScript.
int write_recipe_instead(const RepairCommand& command) {
  CompareCommand compare{command.files, {.json = command.json, .recipes = {command.output}}};
  compare.files.options.depth = Depth::Findings;
  if (!compare.files.run_options().has_target()) {
    fail("{}: a recipe needs a target. Add --target or --max-drop.", command.output.string());
  }
  compare.outcome.needs_recipe = true;
  return execute(compare);
}

}  // namespace

std::string repair_kind_names() {
  std::vector<std::string> names;
  for (const RepairKind kind : magic_enum::enum_values<RepairKind>()) {
    names.push_back(hyphenated_name(kind));
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

int execute(const RepairCommand& command) {
  const Files& files = command.files;
  if (command.output.extension() == ".py" || command.output.extension() == ".json") {
    return write_recipe_instead(command);
  }
  files.check_outputs({command.json});
  if (!command.json.empty()) check_distinct(std::array{command.json, command.output});
  check_not_an_input(command.output,
                     std::array{files.options.samples.path, files.options.samples.labels});
  RepairOptions options{.run = files.run_options(), .kinds = kinds_named(command.kinds)};
  if (command.max_megabytes) {
    options.max_bytes = static_cast<std::uint64_t>(*command.max_megabytes * 1e6);
  }
  options.run.is_interrupted = poll_interrupt;
  const Progress progress = console_progress();
  const Study study(files.models, files.study_options(), progress);
  Repairer::check_output(study, 0, command.output);
  Repairer repairer(study, options, progress);
  repairer.search(progress);
  const Report report = repairer.save(repairer.repair().steps.size(), command.output, progress);
  const Repair repair = report.candidates[0].repair.value_or(Repair());
  print_warnings(report);
  if (!command.json.empty()) write_result(command.json, report_json(report));
  if (!is_standard_output(command.json)) print_result(repair_text(repair));
  if (repair.was_interrupted) return RanInPart;
  return repair.reached ? Done : BelowThreshold;
}

}  // namespace twinlens
