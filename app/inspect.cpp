#include "app/commands.h"
#include "app/console.h"
#include "core/base/atomic_file.h"
#include "core/base/printable.h"
#include "core/engine/study.h"
#include "core/text/terminal.h"

namespace twinlens {

int execute(const InspectCommand& command) {
  command.files.check_output(command.json);
  const Study study(command.files.models, command.files.study_options(), console_progress());
  const Report report = study.structure();
  print_warnings(report);
  if (!command.json.empty()) write_file(command.json, report_json(report));
  print_result(command.graph ? printable(study.reference_text(), true)
                             : model_text(report.reference));
  return Done;
}

}  // namespace twinlens
