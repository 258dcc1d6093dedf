#include "ui/session/recovery.h"

#include <QCryptographicHash>
#include <QDir>
#include <QFile>
#include <QFileInfo>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QJsonValue>
#include <QSaveFile>
#include <QStandardPaths>

namespace twinlens {
namespace {

QString file_for(const std::vector<std::filesystem::path>& models) {
  QCryptographicHash hash(QCryptographicHash::Sha256);
  for (const std::filesystem::path& path : models) {
    hash.addData(QFileInfo(path).absoluteFilePath().toUtf8() + '\n');
  }
  return QStandardPaths::writableLocation(QStandardPaths::AppLocalDataLocation) + "/unsaved/" +
         hash.result().toHex().first(24) + ".json";
}

QJsonArray entry(std::size_t candidate, const std::string& first, const std::string& second) {
  return {static_cast<qint64>(candidate), QString::fromStdString(first),
          QString::fromStdString(second)};
}

Pairing read_entry(const QJsonValue& json) {
  return {static_cast<std::size_t>(json[0].toInteger()), json[1].toString().toStdString(),
          json[2].toString().toStdString()};
}

}  // namespace

// A failure is not reported, since the window still asks before it drops unsaved work.
void keep_unsaved(const std::vector<std::filesystem::path>& models, const UnsavedWork& work) {
  QJsonArray notes;
  QJsonArray pairings;
  for (const auto& [key, text] : work.notes) notes.append(entry(key.candidate, key.node, text));
  for (const Pairing& each : work.pairings) {
    pairings.append(entry(each.candidate, each.reference_node, each.candidate_node));
  }
  QSaveFile file(file_for(models));
  if (!QFileInfo(file.fileName()).dir().mkpath(".") || !file.open(QIODevice::WriteOnly)) return;
  file.write(QJsonDocument(QJsonObject{{"notes", notes}, {"pairings", pairings}}).toJson());
  file.commit();
}

std::optional<UnsavedWork> recover_unsaved(const std::vector<std::filesystem::path>& models) {
  QFile file(file_for(models));
  if (!file.open(QIODevice::ReadOnly)) return std::nullopt;
  const QJsonDocument json = QJsonDocument::fromJson(file.readAll());
  if (!json.isObject()) return std::nullopt;
  UnsavedWork work;
  for (const QJsonValue each : json["notes"].toArray()) {
    const auto [candidate, node, text] = read_entry(each);
    work.notes[{candidate, node}] = text;
  }
  for (const QJsonValue each : json["pairings"].toArray()) {
    work.pairings.push_back(read_entry(each));
  }
  return work;
}

void forget_unsaved(const std::vector<std::filesystem::path>& models) {
  QFile::remove(file_for(models));
}

}  // namespace twinlens
