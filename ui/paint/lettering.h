// Paints single lines of text into boxes, shortening what does not fit.
#pragma once

#include <QFont>
#include <QGlyphRun>
#include <QHash>
#include <QPainter>
#include <array>
#include <cstdint>

namespace twinlens {

enum class Face : std::uint8_t { Small, Body, Bold, Title };

// Its sizes are in pixels and its glyphs unhinted, so a drawing keeps its shape at any zoom and in
// any format. For one thread at a time.
class Lettering {
 public:
  Lettering();

  static QFont font(Face face);
  double width(const QString& text, Face face);

  // Body text, broken into lines of this width at most.
  static QStringList wrapped(const QString& text, double width);
  static constexpr double line_height = 18;

  // Centred vertically. Returns the width that it took.
  double draw(QPainter& painter, const QRectF& box, const QString& text, Face face,
              const QColor& colour, Qt::Alignment alignment = Qt::AlignLeft,
              Qt::TextElideMode elision = Qt::ElideRight);

 private:
  // Shaping text costs more than painting it, so it is done once.
  struct Line {
    QString text;
    double width = 0;
    double middle = 0;  // From the top of the glyphs' line.
    double ascent = 0;
    QList<QGlyphRun> glyphs;
  };

  const Line& shaped(const QString& text, Face face, int room, Qt::TextElideMode elision);

  std::array<QFont, 4> fonts_;
  QHash<std::pair<QString, int>, Line> lines_;
};

}  // namespace twinlens
