#include "ui/paint/text_painter.h"

#include <QFontDatabase>
#include <QFontInfo>
#include <QFontMetricsF>
#include <QGuiApplication>
#include <QPaintEngine>
#include <QTextLayout>
#include <QTextOption>
#include <magic_enum/magic_enum.hpp>

namespace twinlens {
namespace {

constexpr int most_lines = 20'000;  // The cache is emptied when it grows past this size.
constexpr int any_room = 0xffff;    // A width in pixels that stands for no limit.

// Picks an installed font family by its real name, because browsers do not know the alias "Sans
// Serif" that Qt would write into an SVG. The preferred families are narrow enough for long module
// names.
QString family() {
  for (const char* name : {"Ubuntu", "Noto Sans", "Liberation Sans"}) {
    if (QFontDatabase::hasFamily(name)) return name;
  }
  return QFontInfo(QGuiApplication::font()).family();
}

int pixel_size(TextStyle style) {
  switch (style) {
    case TextStyle::Small:
      return 11;
    case TextStyle::Title:
      return 20;
    case TextStyle::Body:
    case TextStyle::Bold:
      break;
  }
  return 13;
}

}  // namespace

QFont TextPainter::font(TextStyle style) {
  static const QString name = family();
  QFont result(name);
  result.setPixelSize(pixel_size(style));
  result.setWeight(style == TextStyle::Bold || style == TextStyle::Title ? QFont::Medium
                                                                         : QFont::Normal);
  result.setHintingPreference(QFont::PreferNoHinting);
  result.setStyleStrategy(QFont::NoSubpixelAntialias);
  return result;
}

const QFont& TextPainter::cached_font(TextStyle style) {
  const auto known = fonts_.find(style);
  return known != fonts_.end() ? known->second : fonts_.emplace(style, font(style)).first->second;
}

const TextPainter::Line& TextPainter::shaped(const QString& text, TextStyle style, int room,
                                             Qt::TextElideMode elision) {
  constexpr int styles = magic_enum::enum_count<TextStyle>();
  constexpr int elision_modes = 4;
  const std::pair key(text, (((room * styles) + static_cast<int>(style)) * elision_modes) +
                                static_cast<int>(elision));
  if (const auto known = lines_.constFind(key); known != lines_.constEnd()) return *known;
  if (lines_.size() > most_lines) lines_.clear();

  const QFont& typeface = cached_font(style);
  const QFontMetricsF metrics(typeface);
  Line line{metrics.elidedText(text, elision, room)};
  QTextLayout layout(line.text, typeface);
  layout.beginLayout();
  const QTextLine first = layout.createLine();
  layout.endLayout();
  line.width = first.horizontalAdvance();
  line.ascent = first.ascent();
  line.middle = first.ascent() - (metrics.capHeight() / 2);
  line.glyphs = layout.glyphRuns();
  return *lines_.insert(key, line);
}

double TextPainter::width(const QString& text, TextStyle style) {
  return text.isEmpty() ? 0 : shaped(text, style, any_room, Qt::ElideRight).width;
}

QStringList TextPainter::wrapped(const QString& text, double width) {
  QStringList lines;
  for (const QString& paragraph : text.split('\n')) {
    QTextLayout layout(paragraph, font(TextStyle::Body));
    QTextOption option;
    option.setWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
    layout.setTextOption(option);
    layout.beginLayout();
    for (QTextLine line = layout.createLine(); line.isValid(); line = layout.createLine()) {
      line.setLineWidth(width);
      lines << paragraph.mid(line.textStart(), line.textLength()).trimmed();
    }
    layout.endLayout();
  }
  return lines;
}

double TextPainter::draw(QPainter& painter, const QRectF& box, const QString& text, TextStyle style,
                         const QColor& colour, Qt::Alignment alignment, Qt::TextElideMode elision) {
  if (text.isEmpty() || box.width() < 4) return 0;
  const Line& line =
      shaped(text, style, std::min(static_cast<int>(box.width()) + 1, any_room), elision);
  QPointF corner(box.left(), box.center().y() - line.middle);
  if (alignment == Qt::AlignRight) corner.rx() = box.right() - line.width;
  if (alignment == Qt::AlignHCenter) corner.rx() = box.center().x() - (line.width / 2);
  painter.setPen(colour);
  if (painter.paintEngine()->type() == QPaintEngine::Raster) {
    for (const QGlyphRun& run : line.glyphs) painter.drawGlyphRun(corner, run);
  } else {  // SVG and PDF get real text, which can be searched, instead of outlines.
    QFont typeface = cached_font(style);
    // A browser finds missing glyphs itself. Qt would split the text wherever its font lacks one.
    if (painter.paintEngine()->type() == QPaintEngine::SVG) {
      typeface.setStyleStrategy(QFont::NoFontMerging);
    }
    painter.setFont(typeface);
    painter.drawText(corner + QPointF(0, line.ascent), line.text);
  }
  return line.width;
}

}  // namespace twinlens
