// Paints single lines of text into boxes, shortening what does not fit.
#pragma once

#include <QFont>
#include <QGlyphRun>
#include <QHash>
#include <QPainter>
#include <cstdint>
#include <map>

namespace twinlens {

// The text styles that graphs and charts use. Each has a fixed size and weight.
enum class TextStyle : std::uint8_t { Small, Body, Bold, Title };

// Measures and paints text, and caches the shaped lines. Font sizes are in pixels and glyphs are
// unhinted, so a drawing keeps its proportions at any zoom and in any file format. Use it from one
// thread at a time.
class TextPainter {
 public:
  // The font of a text style.
  static QFont font(TextStyle style);
  // The width of the whole text on one line, in pixels.
  double width(const QString& text, TextStyle style);

  // Breaks text in the `Body` style into lines that are at most `width` pixels wide.
  static QStringList wrapped(const QString& text, double width);
  // The distance between such lines, in pixels.
  static constexpr double line_height = 18;

  // Paints one line, centred vertically in `box` and shortened with an ellipsis if it is too wide.
  // Returns the painted width.
  double draw(QPainter& painter, const QRectF& box, const QString& text, TextStyle style,
              const QColor& colour, Qt::Alignment alignment = Qt::AlignLeft,
              Qt::TextElideMode elision = Qt::ElideRight);

 private:
  // A line that is ready to paint. Shaping text costs more than painting it, so lines are cached.
  struct Line {
    QString text;  // After shortening.
    double width = 0;
    double middle = 0;  // From the top of the line to the middle of a capital letter.
    double ascent = 0;
    QList<QGlyphRun> glyphs;
  };

  // The text, shortened to `room` pixels and shaped. The next call may invalidate the result.
  const Line& shaped(const QString& text, TextStyle style, int room, Qt::TextElideMode elision);

  const QFont& cached_font(TextStyle style);

  std::map<TextStyle, QFont> fonts_;
  // By text, and by the room, style and elision packed into one number.
  QHash<std::pair<QString, int>, Line> lines_;
};

}  // namespace twinlens
