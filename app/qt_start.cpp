#include "app/qt_start.h"

#include <QApplication>
#include <QLoggingCategory>
#include <array>
#include <clocale>
#include <cstdlib>

#include "app/commands.h"
#include "app/console.h"
#include "core/base/error.h"

namespace twinlens {
namespace {

constexpr const char* no_display =
    "There is no display to open. Run this on a desktop, or use `twinlens compare` and "
    "`twinlens export --output FILE`, which need none.";

// A display that is named may still not answer, which Qt takes as a reason to abort.
void explain_failed_start(QtMsgType type, const QMessageLogContext& /*context*/,
                          const QString& message) {
  if (type != QtFatalMsg) return;
  print_message(std::string("twinlens: ") + no_display +
                "\nQt says: " + message.section('\n', 0, 0).toStdString());
  std::_Exit(BadInput);
}

}  // namespace

std::unique_ptr<QApplication> start_qt(bool needs_display) {
  if (!needs_display) {
    qputenv("QT_QPA_PLATFORM", "offscreen");
  } else if (qEnvironmentVariableIsEmpty("DISPLAY") &&
             qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY") &&
             qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM")) {
    fail("{}", no_display);
  }
  // Qt keeps references to these, and must not read the user's arguments as its own.
  static int count = 1;
  static auto name = std::to_array("twinlens");
  static std::array<char*, 2> arguments{name.data(), nullptr};
  const QtMessageHandler usual = qInstallMessageHandler(explain_failed_start);
  auto application = std::make_unique<QApplication>(count, arguments.data());
  qInstallMessageHandler(usual);
  // Qt has just taken this from the environment; numbers in files always have a point.
  std::setlocale(LC_NUMERIC, "C");  // NOLINT(concurrency-mt-unsafe,cert-err33-c)
  QApplication::setOrganizationName("twinlens");
  QApplication::setApplicationName("twinlens");
  QApplication::setApplicationDisplayName("Twinlens");
  QApplication::setDesktopFileName("twinlens");
  return application;
}

}  // namespace twinlens
