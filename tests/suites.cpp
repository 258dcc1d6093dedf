#include "tests/suites.h"

#include <QApplication>
#include <QFile>
#include <QJsonDocument>
#include <QJsonObject>
#include <QTemporaryDir>
#include <QTest>
#include <map>

namespace twinlens {
namespace {

std::map<std::string, SuiteMaker>& suites() {
  static std::map<std::string, SuiteMaker> all;
  return all;
}

}  // namespace

bool add_suite(const char* file, SuiteMaker make) noexcept {
  return suites().emplace(std::filesystem::path(file).stem(), make).second;
}

std::filesystem::path fixture(const std::filesystem::path& name) { return FIXTURES / name; }

double expected(const QString& keys) {
  QFile file(fixture("expected.json"));
  if (!file.open(QIODevice::ReadOnly)) qFatal("Build the target `fixtures` first.");
  QJsonValue value = QJsonDocument::fromJson(file.readAll()).object();
  for (const QString& key : keys.split('/')) value = value.toObject().value(key);
  if (!value.isDouble()) qFatal("No figure at %s", qPrintable(keys));
  return value.toDouble();
}

}  // namespace twinlens

int main(int count, char** arguments) {
  const QTemporaryDir settings;
  qputenv("XDG_CONFIG_HOME", settings.path().toLocal8Bit());
  qputenv("QT_QPA_PLATFORM", "offscreen");
  const QApplication application(count, arguments);
  QApplication::setOrganizationName("twinlens");
  QApplication::setQuitOnLastWindowClosed(false);
  const QStringList words = QApplication::arguments().mid(1);
  const auto suite = twinlens::suites().find(words.value(0).toStdString());
  if (suite == twinlens::suites().end()) qFatal("Name a suite, such as layout_test.");
  return QTest::qExec(suite->second().get(), words);
}
