#include <algorithm>
#include "app/commands.h"
#include "app/console.h"
#include "core/text/terminal.h"

namespace twinlens {

int execute(const DiffCommand& command) {
  const Files& files = command.files;
  files.check_outputs({command.json});
  const Progress progress = console_progress();
  const Report report = Study(files.models, files.study_options(), progress).diff(progress);
  print_warnings(report);
  if (!command.json.empty()) write_result(command.json, report_json(report));
  if (!is_standard_output(command.json)) print_result(diff_text(report));
  const bool same = std::ranges::all_of(report.candidates, [](const Comparison& comparison) {
    return count_differences(comparison.structure) == 0;
  });
  return same ? Done : Differs;
}

}  // namespace twinlens
