#include "ui/session/pictures.h"

#include <QBuffer>
#include <QImage>
#include <QImageReader>
#include <QTransform>
#include <QtEndian>
#include <algorithm>
#include <array>
#include "core/base/error.h"

namespace twinlens {

namespace {

// The number at this offset, or 0 beyond the end.
template <typename Number>
std::size_t number_at(std::string_view bytes, std::size_t offset, bool is_big_endian) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(Number)) return 0;
  return is_big_endian ? qFromBigEndian<Number>(&bytes[offset])
                       : qFromLittleEndian<Number>(&bytes[offset]);
}

// Qt fills the missing part of a JPEG or a BMP, and reports success.
bool is_cut_short(std::string_view bytes, std::string_view format) {
  if (format == "bmp") return number_at<quint32>(bytes, 2, false) > bytes.size();
  if (format != "jpeg") return false;
  // A thumbnail in the header has an end marker too, so skip to the first scan.
  std::size_t at = 2;
  while (at + 4 < bytes.size() && bytes[at] == '\xff' && bytes[at + 1] != '\xda') {
    at += bytes[at + 1] == '\xff' ? 1 : 2 + number_at<quint16>(bytes, at + 2, true);
  }
  return bytes.find("\xff\xd9", at) == std::string_view::npos;
}

// The EXIF chunk of a PNG or a WebP, which Qt does not read; empty if there is none.
std::string_view exif_chunk(std::string_view bytes, std::string_view format) {
  const bool is_png = format == "png";
  for (std::size_t at = is_png ? 8 : 12; (is_png || format == "webp") && at + 8 < bytes.size();) {
    const std::size_t size = number_at<quint32>(bytes, is_png ? at : at + 4, is_png);
    if (is_png ? bytes.substr(at + 4, 4) == "eXIf" : bytes.substr(at, 4) == "EXIF") {
      const std::string_view chunk = bytes.substr(at + 8, size);
      return chunk.starts_with("Exif") && chunk.size() > 6 ? chunk.substr(6) : chunk;
    }
    at += 8 + size + (is_png ? 4 : size % 2);
  }
  return {};
}

// EXIF's orientation, from 1 for upright to 8.
std::size_t orientation_in(std::string_view exif) {
  const bool is_big_endian = exif.starts_with("MM");
  const std::size_t directory = number_at<quint32>(exif, 4, is_big_endian);
  for (std::size_t entry = 0; entry < number_at<quint16>(exif, directory, is_big_endian); ++entry) {
    const std::size_t at = directory + 2 + (12 * entry);
    if (number_at<quint16>(exif, at, is_big_endian) == 0x0112) {
      return number_at<quint16>(exif, at + 8, is_big_endian);
    }
  }
  return 1;
}

QImage upright(const QImage& image, std::size_t orientation) {
  if (orientation < 2 || orientation > 8) return image;
  // Each is a matrix that maps x and y: 2 to 4 mirror, and 5 to 8 also swap the axes.
  constexpr std::array<std::array<int, 4>, 7> turns{{{-1, 0, 0, 1},
                                                     {-1, 0, 0, -1},
                                                     {1, 0, 0, -1},
                                                     {0, 1, 1, 0},
                                                     {0, 1, -1, 0},
                                                     {0, -1, -1, 0},
                                                     {0, -1, 1, 0}}};
  const auto [xx, xy, yx, yy] = turns.at(orientation - 2);
  return image.transformed(QTransform(xx, xy, yx, yy, 0, 0));
}

}  // namespace

QImage decode_image(std::string_view bytes) {
  const char* format = picture_format(bytes);
  if (format == nullptr) fail<Damaged>("it is no picture");
  if (is_cut_short(bytes, format)) {
    fail<Damaged>("it is cut short, so part of the picture is missing");
  }
  QBuffer buffer;
  buffer.setData(bytes.data(), static_cast<qsizetype>(bytes.size()));
  // The format is named, so that no plug-in for another format parses the file.
  QImageReader reader(&buffer, format);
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
  const QImage opaque(image.constBits(), image.width(), image.height(), image.bytesPerLine(),
                      QImage::Format_RGBX8888);
  return upright(opaque.convertToFormat(QImage::Format_RGB888),
                 orientation_in(exif_chunk(bytes, format)));
}

Pixels decode_picture(std::string_view bytes) {
  const QImage image = decode_image(bytes).convertToFormat(QImage::Format_RGB888);
  if (image.isNull()) throw std::bad_alloc();
  Pixels pixels{image.width(), image.height()};
  pixels.rgb.reserve(static_cast<std::size_t>(3 * pixels.width * pixels.height));
  for (int y = 0; y < image.height(); ++y) {
    pixels.rgb.append(reinterpret_cast<const char*>(image.constScanLine(y)),
                      static_cast<std::size_t>(3 * pixels.width));
  }
  return pixels;
}

}  // namespace twinlens
