// Encodes a picture as an image, PNG, SVG or PDF. A picture that is too large for its format is
// refused with an Error, and never cut off.
#pragma once

#include <QByteArray>
#include <QColor>
#include <QImage>
#include <QRectF>
#include <QSizeF>
#include <QString>
#include <functional>
#include <vector>

class QPainter;

namespace twinlens {

// Something that can be painted in any of the formats.
struct Picture {
  // A range of heights.
  struct Span {
    double top = 0;
    double bottom = 0;
  };

  QString title;  // Goes into an SVG's or a PDF's metadata.
  QSizeF size;    // In drawing pixels.
  // Paints from (0, 0) to `size`. It may leave out what lies outside the rectangle.
  std::function<void(QPainter&, const QRectF&)> paint;
  QColor paper = Qt::white;      // The background.
  std::vector<Span> kept_whole;  // What a page break should not cut through.
  double usual_scale = 2;        // An image's pixels for each drawing pixel.
};

// Paints the picture into an image with `scale` image pixels per drawing pixel. A `scale` of 0
// means its usual scale, or 1 if that would be too large. Throws Error.
QImage to_image(const Picture& picture, double scale = 0);
// The contents of a PNG file of `to_image`'s result. Throws Error.
QByteArray to_png(const Picture& picture, double scale = 0);
// The contents of an SVG file, in which text stays text, and keeps its width in any font. Throws
// Error.
QByteArray to_svg(const Picture& picture);
// The contents of a PDF file: one page of the picture's own size or, for a tall picture, numbered
// pages with the proportions of A4. Throws Error.
QByteArray to_pdf(const Picture& picture);

}  // namespace twinlens
