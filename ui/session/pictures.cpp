#include "ui/session/pictures.h"

#include <QBuffer>
#include <QImage>
#include <QImageReader>
#include <algorithm>
#include "core/base/error.h"

namespace twinlens {

Pixels decode_picture(std::string_view bytes) {
  QBuffer buffer;
  buffer.setData(bytes.data(), static_cast<qsizetype>(bytes.size()));
  // The format is named, so that no plug-in for another format parses the file.
  QImageReader reader(&buffer, bytes.starts_with("\x89PNG") ? "png" : "jpeg");
  reader.setAutoDetectImageFormat(false);
  reader.setAutoTransform(true);
  const QSize size = reader.size();
  // Qt keeps most pictures in 4 bytes a pixel, and refuses those past its limit as it refuses
  // damage.
  const std::int64_t pixel_bytes =
      std::max(QImage::toPixelFormat(reader.imageFormat()).bitsPerPixel() / 8, 4);
  const std::int64_t max_pixels =
      (std::int64_t{QImageReader::allocationLimit()} << 20U) / pixel_bytes;
  const std::int64_t count = size.isValid() ? std::int64_t{size.width()} * size.height() : 0;
  if (max_pixels > 0 && count > max_pixels) {
    fail("it has more than {} million pixels, which is the limit. Scale it down first.",
         max_pixels / 1'000'000);
  }
  // Qt does not tell a lack of memory from damage either, so the memory is taken beforehand.
  QImage decoded(size, reader.imageFormat());
  if (count > 0 && reader.imageFormat() != QImage::Format_Invalid && decoded.isNull()) {
    throw std::bad_alloc();
  }
  if (!reader.read(&decoded)) fail<Damaged>("{}", reader.errorString().toStdString());
  // The alpha channel is dropped without being multiplied in, as Pillow does.
  const QImage image = decoded.convertToFormat(QImage::Format_RGBA8888);
  if (image.isNull()) throw std::bad_alloc();
  Pixels pixels{image.width(), image.height()};
  pixels.rgb.reserve(static_cast<std::size_t>(3 * pixels.width * pixels.height));
  for (int y = 0; y < image.height(); ++y) {
    const auto* line = reinterpret_cast<const char*>(image.constScanLine(y));
    for (std::int64_t x = 0; x < pixels.width; ++x) pixels.rgb.append(line + (4 * x), 3);
  }
  return pixels;
}

}  // namespace twinlens
