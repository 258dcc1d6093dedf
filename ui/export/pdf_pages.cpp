// Breaks a picture into the pages of a PDF.
#include <QBuffer>
#include <QPainter>
#include <QPdfWriter>
#include <algorithm>
#include <numbers>

#include "core/base/error.h"
#include "ui/export/picture.h"
#include "ui/paint/text_painter.h"

namespace twinlens {
namespace {

// In points. A page is as wide as A4, unless that would make the text too small to read.
constexpr double a4_width = 595;
constexpr double smallest_scale = 0.45;
constexpr double largest_scale = 0.75;
// PDF readers show no page larger than 200 inches.
constexpr double longest_page = 14400;
// In drawing pixels, above and below the picture's part on each of several pages.
constexpr double page_margin = 36;

// The heights at which pages start, and the picture's end. A page ends above whatever it would cut,
// unless that leaves it more than half empty.
std::vector<double> page_breaks(const Picture& picture, double room) {
  std::vector<Picture::Span> spans = picture.kept_whole;
  std::ranges::sort(spans, std::greater(), &Picture::Span::top);
  std::vector<double> breaks{0};
  while (picture.size.height() - breaks.back() > room) {
    const double full = breaks.back() + room;
    double end = full;
    for (auto span = std::ranges::lower_bound(spans, full, std::greater(), &Picture::Span::top);
         span != spans.end() && span->top > breaks.back(); ++span) {
      if (span->bottom > end) end = span->top;
    }
    breaks.push_back(end < full - (room / 2) ? full : end);
  }
  breaks.push_back(picture.size.height());
  return breaks;
}

void paint_page(QPainter& painter, const Picture& picture, const QRectF& part, const QSizeF& page,
                const QString& footer) {
  painter.fillRect(QRectF({}, page + QSizeF(2, 2)), picture.paper);
  TextPainter().draw(painter, QRectF(24, page.height() - page_margin, page.width() - 48, 24),
                     footer, TextStyle::Small, Qt::gray, Qt::AlignRight, Qt::ElideLeft);
  painter.save();
  painter.translate(0, (part.top() > 0 ? page_margin : 0) - part.top());
  painter.setClipRect(part);
  picture.paint(painter, part);
  painter.restore();
}

}  // namespace

QByteArray to_pdf(const Picture& picture) {
  const double width = picture.size.width();
  const double scale = std::min(std::clamp(a4_width / width, smallest_scale, largest_scale),
                                longest_page / std::numbers::sqrt2 / width);
  const QSizeF page(width, width * std::numbers::sqrt2);
  const bool fits = picture.size.height() <= page.height();
  QBuffer buffer;
  buffer.open(QIODevice::WriteOnly);
  {
    QPdfWriter writer(&buffer);
    writer.setTitle(picture.title);
    writer.setCreator("Twinlens");
    writer.setResolution(72);
    writer.setPageSize(QPageSize(((fits ? picture.size : page) * scale).toSize(), QString(),
                                 QPageSize::ExactMatch));
    writer.setPageMargins({});
    QPainter painter;
    if (!painter.begin(&writer)) fail("The PDF could not be started. Export a smaller part.");
    painter.setRenderHint(QPainter::Antialiasing);
    painter.scale(scale, scale);
    if (fits) picture.paint(painter, QRectF({}, picture.size));
    const std::vector<double> breaks =
        fits ? std::vector<double>() : page_breaks(picture, page.height() - (2 * page_margin));
    for (std::size_t at = 1; at < breaks.size(); ++at) {
      if (at > 1) writer.newPage();
      paint_page(painter, picture, QRectF(0, breaks[at - 1], width, breaks[at] - breaks[at - 1]),
                 page, picture.title + QString(", page %1 of %2").arg(at).arg(breaks.size() - 1));
    }
  }
  return buffer.data();
}

}  // namespace twinlens
