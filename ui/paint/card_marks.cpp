#include "ui/paint/card_marks.h"

#include <set>

#include "core/text/finding_summary.h"

namespace twinlens {
namespace {

constexpr double radius = 9;
constexpr std::size_t most_pins = 3;

}  // namespace

void paint_number(QPainter& painter, TextPainter& text_painter, QPointF centre, std::size_t number,
                  const QColor& fill, const QColor& ink) {
  const QRectF disc(centre - QPointF(radius, radius), QSizeF(2 * radius, 2 * radius));
  painter.setPen(Qt::NoPen);
  painter.setBrush(fill);
  painter.drawEllipse(disc);
  text_painter.draw(painter, disc, QString::number(number),
                    number < 10 ? TextStyle::Bold : TextStyle::Small, ink, Qt::AlignHCenter);
}

std::string_view finding_tone(const Finding& finding) {
  return explains_error(finding) ? "bad" : "exact";
}

void paint_finding_pins(const PaintContext& context, const Placement& placement) {
  if (context.side != Candidate) return;
  const Outline& outline = context.scene.outline();
  const std::set<std::size_t> findings = outline.findings_on(placement.item);
  if (findings.empty()) return;
  const Theme& theme = context.scene.theme();
  const double enlarged = std::max(1.0, 0.9 / context.zoom);
  context.painter.save();
  context.painter.setRenderHint(QPainter::Antialiasing);
  context.painter.translate(placement.area.right() + 1, placement.area.y + 2);
  context.painter.scale(enlarged, enlarged);
  QPointF centre(radius, radius);
  for (const std::size_t finding : findings | std::views::take(most_pins)) {
    const std::string_view tone = finding_tone(outline.comparison().diagnosis.findings[finding]);
    paint_number(context.painter, context.text_painter, centre, finding + 1, theme.strong(tone),
                 theme.text_on(tone));
    centre.ry() += (2 * radius) + 1;
  }
  context.painter.restore();
}

void paint_note_number(const PaintContext& context, const Placement& placement) {
  const auto& numbers = context.scene.note_numbers;
  const auto [begin, end] = context.scene.outline().blocks_of(placement.item);
  const auto note = numbers.lower_bound(begin);
  if (note == numbers.end() || note->first >= end) return;
  context.note_badge({placement.area.x - 16, placement.area.y - 15}, note->second);
}

void paint_mix(const PaintContext& context, std::size_t group, const QRectF& area) {
  constexpr double narrowest = 5;
  const std::vector<Colouring::Share> shares = context.scene.colouring->mix(context.side, group);
  const double gap = context.shows_text() ? 1.5 : 0;
  const double room = area.width() + gap - (narrowest * static_cast<double>(shares.size()));
  double x = area.left();
  for (const auto& [tone, share] : shares) {
    const double width = narrowest + (room * share);
    context.painter.fillRect(QRectF(x, area.top(), width - gap, area.height()),
                             context.scene.theme().strong(tone));
    x += width;
  }
}

}  // namespace twinlens
