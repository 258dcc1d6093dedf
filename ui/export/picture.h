// Something to paint, and its encodings. A picture comes out whole, or is refused with a reason.
#pragma once

#include <QByteArray>
#include <QImage>
#include <QSizeF>
#include <QString>
#include <functional>

class QPainter;

namespace twinlens {

struct Picture {
  QString title;
  QSizeF size;
  std::function<void(QPainter&)> paint;
};

// `scale` is image pixels to a drawing pixel; 0 for 2, or 1 where that would be too large.
// Each throws Error.
QImage to_image(const Picture& picture, double scale = 0);
QByteArray to_png(const Picture& picture, double scale = 0);
QByteArray to_svg(const Picture& picture);
QByteArray to_pdf(const Picture& picture);

}  // namespace twinlens
