// Encodes a picture as an image, PNG, SVG or PDF. A picture that is too large for its format is
// refused with an Error, and never cut off.
#pragma once

#include <QByteArray>
#include <QImage>
#include <QSizeF>
#include <QString>
#include <functional>

class QPainter;

namespace twinlens {

// Something that can be painted in any of the formats.
struct Picture {
  QString title;                         // Goes into an SVG's or a PDF's metadata.
  QSizeF size;                           // In drawing pixels.
  std::function<void(QPainter&)> paint;  // Paints from (0, 0) to `size`.
};

// Paints the picture into an image with `scale` image pixels per drawing pixel. A `scale` of 0
// means 2, or 1 if 2 would be too large. Throws Error.
QImage to_image(const Picture& picture, double scale = 0);
// The contents of a PNG file of `to_image`'s result. Throws Error.
QByteArray to_png(const Picture& picture, double scale = 0);
// The contents of an SVG file, in which text stays text. Throws Error.
QByteArray to_svg(const Picture& picture);
// The contents of a one-page PDF file, scaled down if the page would be too large for PDF readers.
// Throws Error.
QByteArray to_pdf(const Picture& picture);

}  // namespace twinlens
