#include "ui/window/shell/preferences.h"

#include <QFileInfo>
#include <QSettings>
#include <tuple>

namespace twinlens {
namespace {

constexpr std::size_t most_recent = 8;

void make_absolute(std::filesystem::path& path) {
  if (!path.empty()) path = text_path(QFileInfo(path_text(path)).absoluteFilePath());
}

QString stored_name(ThemeChoice theme) {
  switch (theme) {
    case ThemeChoice::Light:
      return "light";
    case ThemeChoice::Dark:
      return "dark";
    case ThemeChoice::System:
      break;
  }
  return "";
}

ThemeChoice theme_named(const QString& name) {
  if (name == stored_name(ThemeChoice::System)) return ThemeChoice::System;
  return name == stored_name(ThemeChoice::Dark) ? ThemeChoice::Dark : ThemeChoice::Light;
}

}  // namespace

Preferences Preferences::load() {
  QSettings settings;
  Preferences result{settings.value("geometry").toByteArray(),
                     settings.value("docks").toByteArray(),
                     theme_named(settings.value("theme").toString())};
  const Bands bands{settings.value("bands/bad").toDouble(),
                    settings.value("bands/doubtful").toDouble()};
  if (bands.bad < bands.doubtful) result.bands = bands;
  const int count = std::min(settings.beginReadArray("recent"), static_cast<int>(most_recent));
  for (int at = 0; at < count; ++at) {
    settings.setArrayIndex(at);
    OpenRequest request = OpenRequest::of({}, text_path(settings.value("inputs").toString()));
    request.options.samples.labels = text_path(settings.value("labels").toString());
    for (const QString& file : settings.value("files").toStringList()) {
      request.files.push_back(text_path(file));
    }
    if (!request.files.empty()) result.recent.push_back(std::move(request));
  }
  return result;
}

void Preferences::store_in_background() {
  // The copy waits for the earlier write, and so keeps them in order.
  storing = std::async(std::launch::async, &Preferences::store, *this);
}

void Preferences::store() const {
  if (storing.valid()) storing.wait();
  QSettings settings;
  settings.setValue("geometry", geometry);
  settings.setValue("docks", docks);
  settings.setValue("theme", stored_name(theme));
  settings.setValue("bands/bad", bands.bad);
  settings.setValue("bands/doubtful", bands.doubtful);
  settings.remove("recent");
  settings.beginWriteArray("recent");
  for (int at = 0; const OpenRequest& request : recent) {
    settings.setArrayIndex(at++);
    QStringList files;
    for (const auto& file : request.files) files << path_text(file);
    settings.setValue("files", files);
    settings.setValue("inputs", path_text(request.options.samples.path));
    settings.setValue("labels", path_text(request.options.samples.labels));
  }
  settings.endArray();
}

bool Preferences::remember(OpenRequest request) {
  for (std::filesystem::path& file : request.files) make_absolute(file);
  make_absolute(request.options.samples.path);
  make_absolute(request.options.samples.labels);
  request.run = false;
  const auto stored_paths = [](const OpenRequest& each) {
    return std::tie(each.files, each.options.samples.path, each.options.samples.labels);
  };
  if (!recent.empty() && stored_paths(recent[0]) == stored_paths(request)) return false;
  std::erase_if(recent, [&](const OpenRequest& other) { return other.files == request.files; });
  recent.insert(recent.begin(), std::move(request));
  if (recent.size() > most_recent) recent.pop_back();
  return true;
}

}  // namespace twinlens
