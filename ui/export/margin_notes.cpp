#include "ui/export/margin_notes.h"

#include <algorithm>
#include "core/diagram/sizes.h"
#include "ui/paint/text.h"

namespace twinlens {
namespace {

constexpr double gap = 20;
constexpr double note_width = 300;
constexpr double padding = 8;
constexpr double indent = 24;

}  // namespace

MarginNotes::MarginNotes(const Scene& scene, const QRectF& part) {
  for (const auto& [block, number] : scene.note_numbers) {
    const Placement* placement = scene.drawing().placement_showing(scene.outline(), {false, block});
    if (placement == nullptr || !rectangle(placement->area).intersects(part)) continue;
    notes_.push_back(
        {number, plain(scene.outline().blocks[block].name),
         TextPainter::wrapped(plain(scene.note_on(block), true),
                              note_width - (2 * padding) - indent),
         std::clamp(placement->area.y + (sizes::header / 2) - part.top(), 0.0, part.height())});
  }
  std::ranges::stable_sort(notes_, {}, &Note::level);
  double free = 0;
  for (Note& note : notes_) {
    note.area = {
        gap, std::max(free, note.level - padding - (TextPainter::line_height / 2)), note_width,
        (2 * padding) + (TextPainter::line_height * static_cast<double>(note.lines.size() + 1))};
    size_ = {note.area.right(), note.area.bottom()};
    free = note.area.bottom() + padding;
  }
}

void MarginNotes::paint(const PaintContext& context, QPointF corner) const {
  const Theme& theme = context.scene.theme();
  for (const Note& note : notes_) {
    const QRectF area = note.area.translated(corner);
    QRectF row = area.adjusted(padding + indent, padding, -padding, 0);
    row.setHeight(TextPainter::line_height);
    context.painter.setPen(QPen(theme.wire, 1));
    context.painter.drawLine(corner + QPointF(0, note.level),
                             QPointF(area.left(), row.center().y()));
    context.box(area, 6, theme.window, QPen(theme.border, 1));
    context.note_badge({area.left() + padding, row.top()}, note.number);
    context.text_painter.draw(context.painter, row, note.name, TextStyle::Bold, theme.text,
                              Qt::AlignLeft, Qt::ElideLeft);
    for (const QString& line : note.lines) {
      row.translate(0, TextPainter::line_height);
      context.text_painter.draw(context.painter, row, line, TextStyle::Body, theme.text);
    }
  }
}

}  // namespace twinlens
