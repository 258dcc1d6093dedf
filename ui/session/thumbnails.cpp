#include "ui/session/thumbnails.h"

#include <QFile>
#include <QFileInfo>
#include <algorithm>

#include "ui/session/pictures.h"

namespace twinlens {
namespace {

constexpr qint64 largest_file = qint64{1} << 27U;

QImage thumbnail_of(const std::filesystem::path& path) {
  QFile file(path);
  if (!QFileInfo(file).isFile() || !file.open(QIODevice::ReadOnly)) return {};
  try {
    constexpr int pixels = 2 * Thumbnails::side;
    const QImage whole =
        decode_image(file.read(std::min(file.size(), largest_file)).toStdString())
            .scaled(pixels, pixels, Qt::KeepAspectRatioByExpanding, Qt::SmoothTransformation);
    QImage square =
        whole.copy((whole.width() - pixels) / 2, (whole.height() - pixels) / 2, pixels, pixels);
    square.setDevicePixelRatio(2);
    return square;
  } catch (const std::exception&) {
    return {};
  }
}

}  // namespace

void Thumbnails::load(const Paths& files) {
  std::erase_if(pictures_,
                [&](const auto& each) { return std::ranges::count(files, each.first) == 0; });
  Paths missing = files;
  std::erase_if(missing,
                [this](const std::filesystem::path& file) { return pictures_.contains(file); });
  runner_.start([this, missing](const Progress& progress) -> JobRunner::Completion {
    for (const std::filesystem::path& file : missing) {
      progress.check();
      runner_.post_interim(progress, [this, file, picture = thumbnail_of(file)] {
        pictures_[file] = picture;
        emit loaded();
      });
    }
    return [] {};
  });
}

QImage Thumbnails::of(const std::filesystem::path& file) const {
  const auto found = pictures_.find(file);
  return found == pictures_.end() ? QImage() : found->second;
}

}  // namespace twinlens
