#include "ui/export/picture.h"

#include <QBuffer>
#include <QFontMetricsF>
#include <QPainter>
#include <QRegularExpression>
#include <QSvgGenerator>
#include <cmath>

#include "core/base/error.h"
#include "ui/paint/text_painter.h"

namespace twinlens {
namespace {

// Qt cannot paint beyond 32,767 pixels along a side, and does not load an image above 256 MB.
constexpr double longest_side = 32767;
constexpr double most_pixels = 64e6;

bool fits_image(const QSizeF& size) {
  return std::max(size.width(), size.height()) <= longest_side &&
         size.width() * size.height() <= most_pixels;
}

void paint_on(QPaintDevice& device, const Picture& picture, double scale) {
  QPainter painter;
  if (!painter.begin(&device)) fail("The picture could not be started. Export a smaller part.");
  painter.setRenderHint(QPainter::Antialiasing);
  painter.scale(scale, scale);
  picture.paint(painter, QRectF({}, picture.size));
}

QSize whole(const QSizeF& size) {
  return {static_cast<int>(std::ceil(size.width())), static_cast<int>(std::ceil(size.height()))};
}

// The width that a text element of Qt's SVG has in our own font.
double text_width(const QString& attributes, QString content) {
  const auto number = [&](const char* name) {
    return attributes.section(QString(name) + "=\"", 1).section('"', 0, 0).toInt();
  };
  QFont font = TextPainter::font(TextStyle::Body);
  font.setPixelSize(std::max(number("font-size"), 1));
  if (number("font-weight") > QFont::Normal) font.setWeight(QFont::Medium);
  content.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&");
  return QFontMetricsF(font).horizontalAdvance(content);
}

// Makes each text as wide as it was when the picture was laid out, so that labels do not collide
// for a viewer who lacks our font. The pattern cannot match inside a text, whose brackets and
// quotes are escaped.
QByteArray with_fixed_text_widths(const QString& svg) {
  static const QRegularExpression element("<text ([^>]*)>([^<]*)</text>");
  const QString family = "font-family=\"" + TextPainter::font(TextStyle::Body).family();
  QString result;
  qsizetype copied = 0;
  for (const QRegularExpressionMatch& match : element.globalMatch(svg)) {
    result += QStringView(svg).sliced(copied, match.capturedStart(1) - copied);
    result += QString(R"(textLength="%1" lengthAdjust="spacingAndGlyphs" )")
                  .arg(text_width(match.captured(1), match.captured(2)), 0, 'f', 1);
    copied = match.capturedStart(1);
  }
  result += QStringView(svg).sliced(copied);
  return result.replace(family + '"', family + ", Arial, sans-serif\"").toUtf8();
}

}  // namespace

QImage to_image(const Picture& picture, double scale) {
  if (scale <= 0) scale = fits_image(picture.size * picture.usual_scale) ? picture.usual_scale : 1;
  if (const QSizeF size = picture.size * scale; !fits_image(size)) {
    fail(
        "The picture would be {:.0f} by {:.0f} pixels, which is too large for an image. Close some "
        "modules, export one module, or use SVG or PDF.",
        size.width(), size.height());
  }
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
  return with_fixed_text_widths(QString::fromUtf8(buffer.data()));
}

}  // namespace twinlens
