#include "ui/export/picture.h"

#include <QBuffer>
#include <QPageSize>
#include <QPainter>
#include <QPdfWriter>
#include <QSvgGenerator>
#include <cmath>

#include "core/base/error.h"
#include "ui/paint/text_painter.h"

namespace twinlens {
namespace {

// Qt cannot paint beyond 32,767 pixels along a side, and does not load an image above 256 MB.
constexpr double longest_side = 32767;
constexpr double most_pixels = 64e6;
// PDF readers show no page larger than 200 inches (14,400 points), and zoom in at most 64 times.
constexpr double longest_page = 14400;
constexpr double smallest_page_scale = 1.0 / 32;

bool fits_image(const QSizeF& size) {
  return std::max(size.width(), size.height()) <= longest_side &&
         size.width() * size.height() <= most_pixels;
}

[[noreturn]] void refuse(const QSizeF& size, const char* format, const char* alternative) {
  fail(
      "The picture would be {:.0f} by {:.0f} pixels, which is too large for {}. Collapse some "
      "modules, export one module, or {}.",
      size.width(), size.height(), format, alternative);
}

void paint_on(QPaintDevice& device, const Picture& picture, double scale) {
  QPainter painter;
  if (!painter.begin(&device)) fail("The picture could not be started. Export a smaller part.");
  painter.setRenderHint(QPainter::Antialiasing);
  painter.scale(scale, scale);
  picture.paint(painter);
}

QSize whole(const QSizeF& size) {
  return {static_cast<int>(std::ceil(size.width())), static_cast<int>(std::ceil(size.height()))};
}

}  // namespace

QImage to_image(const Picture& picture, double scale) {
  if (scale <= 0) scale = fits_image(picture.size * 2) ? 2 : 1;
  if (!fits_image(picture.size * scale)) refuse(picture.size * scale, "an image", "use SVG");
  QImage image(whole(picture.size * scale), QImage::Format_RGB32);
  if (image.isNull()) throw std::bad_alloc();
  image.fill(Qt::white);
  paint_on(image, picture, scale);
  return image;
}

QByteArray to_png(const Picture& picture, double scale) {
  QBuffer buffer;
  if (!to_image(picture, scale).save(&buffer, "PNG")) throw std::bad_alloc();
  return buffer.data();
}

QByteArray to_svg(const Picture& picture) {
  QBuffer buffer;
  {
    QSvgGenerator generator(QSvgGenerator::SvgVersion::Svg11);
    generator.setOutputDevice(&buffer);
    generator.setResolution(96);
    generator.setSize(whole(picture.size));
    generator.setViewBox(QRect(QPoint(), whole(picture.size)));
    generator.setTitle(picture.title);
    paint_on(generator, picture, 1);
  }
  // Add fallback fonts for a viewer who lacks ours. The replacement cannot hit the picture's own
  // text, because quotes in text are escaped.
  const QByteArray family = "font-family=\"" + TextPainter::font(TextStyle::Body).family().toUtf8();
  return QByteArray(buffer.data()).replace(family + '"', family + ", Arial, sans-serif\"");
}

QByteArray to_pdf(const Picture& picture) {
  const double scale =
      std::min(0.75, longest_page / std::max(picture.size.width(), picture.size.height()));
  if (scale < smallest_page_scale) refuse(picture.size, "a PDF page", "use SVG");
  QBuffer buffer;
  buffer.open(QIODevice::WriteOnly);
  {
    QPdfWriter writer(&buffer);
    writer.setTitle(picture.title);
    writer.setCreator("Twinlens");
    writer.setResolution(72);
    writer.setPageSize(QPageSize(whole(picture.size * scale), QString(), QPageSize::ExactMatch));
    writer.setPageMargins({});
    paint_on(writer, picture, scale);
  }
  return buffer.data();
}

}  // namespace twinlens
