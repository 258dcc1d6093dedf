// Small copies of sample pictures, for tables.
#pragma once

#include <QImage>
#include <map>

#include "ui/session/job_runner.h"
#include "ui/session/open_request.h"

namespace twinlens {

// Decodes pictures in the background, since a photograph takes a tenth of a second.
class Thumbnails : public QObject {
  Q_OBJECT

 public:
  static constexpr int side = 40;  // In device-independent pixels.

  // Starts to load these files, and forgets all others. A file that cannot be read gets no picture.
  void load(const Paths& files);
  // Null until the picture is loaded.
  QImage of(const std::filesystem::path& file) const;

 signals:
  // Another picture is loaded.
  void loaded();

 private:
  std::map<std::filesystem::path, QImage> pictures_;
  JobRunner runner_{nullptr};
};

}  // namespace twinlens
