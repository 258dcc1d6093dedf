#include "ui/session/pictures.h"

#include <QBuffer>
#include <QImage>
#include <QImageReader>
#include "core/base/error.h"

namespace twinlens {

Pixels decode_picture(std::string_view bytes) {
  QBuffer buffer;
  buffer.setData(bytes.data(), static_cast<qsizetype>(bytes.size()));
  // The format is named, so that no plug-in for another format parses the file.
  QImageReader reader(&buffer, bytes.starts_with("\x89PNG") ? "png" : "jpeg");
  reader.setAutoDetectImageFormat(false);
  reader.setAutoTransform(true);
  // The alpha channel is dropped without being multiplied in, as Pillow does.
  const QImage image = reader.read().convertToFormat(QImage::Format_RGBA8888);
  if (image.isNull()) fail<Damaged>("{}", reader.errorString().toStdString());
  Pixels pixels{image.width(), image.height()};
  pixels.rgb.reserve(static_cast<std::size_t>(3 * pixels.width * pixels.height));
  for (int y = 0; y < image.height(); ++y) {
    const auto* line = reinterpret_cast<const char*>(image.constScanLine(y));
    for (std::int64_t x = 0; x < pixels.width; ++x) pixels.rgb.append(line + (4 * x), 3);
  }
  return pixels;
}

}  // namespace twinlens
