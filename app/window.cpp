#include <QApplication>

#include "app/commands.h"
#include "app/qt_start.h"
#include "ui/window/shell/main_window.h"

namespace twinlens {

int execute(const WindowCommand& command) {
  const auto application = start_qt(true);
  MainWindow window;
  const Files& files = command.files;
  if (command.example) {
    window.workspace().loader.open(bundled_example());
  } else if (!files.models.empty()) {
    window.workspace().loader.open({.files = files.paths(),
                                    .run = files.runs(),
                                    .options = files.run_options(),
                                    .study = files.study_options()});
  }
  window.show();
  return QApplication::exec();
}

}  // namespace twinlens
