#include "ui/window/preferences.h"

#include <QFileInfo>
#include <QSettings>

#include "ui/paint/text.h"

namespace twinlens {
namespace {

constexpr std::size_t most_recent = 8;

void make_absolute(std::filesystem::path& path) {
  if (!path.empty()) path = text_path(QFileInfo(path_text(path)).absoluteFilePath());
}

}  // namespace

Preferences Preferences::load() {
  QSettings settings;
  Preferences result{settings.value("geometry").toByteArray(),
                     settings.value("docks").toByteArray(), settings.value("theme").toString()};
  const Bands bands{settings.value("bands/bad").toDouble(),
                    settings.value("bands/doubtful").toDouble()};
  if (bands.bad < bands.doubtful) result.bands = bands;
  const int count = std::min(settings.beginReadArray("recent"), static_cast<int>(most_recent));
  for (int at = 0; at < count; ++at) {
    settings.setArrayIndex(at);
    Opening opening = Opening::of({}, text_path(settings.value("inputs").toString()));
    for (const QString& file : settings.value("files").toStringList()) {
      opening.files.push_back(text_path(file));
    }
    if (!opening.files.empty()) result.recent.push_back(std::move(opening));
  }
  return result;
}

void Preferences::store() const {
  QSettings settings;
  settings.setValue("geometry", geometry);
  settings.setValue("docks", docks);
  settings.setValue("theme", theme);
  settings.setValue("bands/bad", bands.bad);
  settings.setValue("bands/doubtful", bands.doubtful);
  settings.remove("recent");
  settings.beginWriteArray("recent");
  for (int at = 0; const Opening& opening : recent) {
    settings.setArrayIndex(at++);
    QStringList files;
    for (const auto& file : opening.files) files << path_text(file);
    settings.setValue("files", files);
    settings.setValue("inputs", path_text(opening.options.samples.path));
  }
  settings.endArray();
}

void Preferences::remember(Opening opening) {
  for (std::filesystem::path& file : opening.files) make_absolute(file);
  make_absolute(opening.options.samples.path);
  opening.run = false;
  std::erase_if(recent, [&](const Opening& other) { return other.files == opening.files; });
  recent.insert(recent.begin(), std::move(opening));
  if (recent.size() > most_recent) recent.pop_back();
}

QString opening_label(const Opening& opening) {
  QStringList names;
  for (const auto& file : opening.files) names << plain(file.filename().string());
  return names.join(", ") + " in " + plain(opening.files.front().parent_path().filename().string());
}

}  // namespace twinlens
