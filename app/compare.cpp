#include "app/commands.h"
#include "app/console.h"
#include "core/base/atomic_file.h"
#include "core/engine/study.h"
#include "core/report/pair_table.h"
#include "core/report/terminal.h"

namespace twinlens {
namespace {

constexpr std::size_t rows_at_first = 20;

}  // namespace

int execute(const CompareCommand& command) {
  for (const std::filesystem::path& path : {command.json, command.csv}) {
    if (path.empty()) continue;
    check_writable(path);
    check_not_an_input(path, command.files.models);
    check_not_an_input(path, {&command.files.inputs, 1});
  }
  const Progress progress = console_progress();
  const Report report = Study(command.files.models, progress).run(command.files.inputs, progress);
  print_warnings(report);
  if (!command.json.empty()) write_file(command.json, report_json(report));
  if (!command.csv.empty()) write_file(command.csv, pairs_csv(report));
  print_result(comparison_text(report, command.all ? none : rows_at_first));

  bool passes = true;
  for (const Comparison& comparison : report.candidates) {
    if (!command.fail_under) break;
    for (const std::string& line : shortfalls(comparison, *command.fail_under)) {
      print_message(line);
      passes = false;
    }
  }
  if (report.partial) return RanInPart;
  return passes ? Done : BelowThreshold;
}

}  // namespace twinlens
