#include "app/commands.h"
#include "app/console.h"
#include "core/base/error.h"
#include "core/base/printable.h"
#include "core/engine/study.h"
#include "core/text/terminal.h"

namespace twinlens {

int execute(const InspectCommand& command) {
  if (command.graph && is_standard_output(command.json)) {
    fail("--graph and --json - both print on standard output. Give --json a file.");
  }
  command.files.check_outputs({command.json});
  const Study study(command.files.models, command.files.study_options(), console_progress());
  const Report report = study.structure();
  print_warnings(report);
  if (!command.json.empty()) write_result(command.json, report_json(report));
  if (is_standard_output(command.json)) return Done;
  print_result(command.graph ? printable(study.reference_text(), true)
                             : model_text(report.reference));
  return Done;
}

}  // namespace twinlens
