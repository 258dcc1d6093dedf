#include "ui/paint/captions.h"

#include <algorithm>

#include "core/text/wording.h"
#include "ui/paint/text.h"

namespace twinlens {

void paint_heading(const PaintContext& context, const QRectF& area) {
  const Outline& outline = context.scene.outline();
  const Theme& theme = context.scene.theme();
  QRectF strip = area.adjusted(10, 0, -10, 0);
  const Comparison& comparison = outline.comparison();
  if (const Measurement* worst = context.side == Candidate ? worst_output(comparison) : nullptr) {
    strip.setRight(strip.right() - context.sqnr_pill(strip, worst) - 6);
    const char* whole = comparison.structure.outputs.size() > 1 ? "worst output" : "output";
    const QString label = worst->source.empty() ? whole : "worst part of an output";
    strip.setRight(strip.right() - 12 -
                   context.text_painter.draw(context.painter, strip, label, TextStyle::Body,
                                             theme.muted, Qt::AlignRight));
  }
  context.box(QRectF(strip.left(), strip.center().y() - 5, 10, 10), 2, theme.series[context.side]);
  strip.setLeft(strip.left() + 16);
  if (!outline.is_alone()) {
    const char* candidate = comparison.is_what_if() ? "What if, on" : "Candidate";
    const QString role = context.side == Reference ? "Reference" : candidate;
    strip.setLeft(
        strip.left() + 7 +
        context.text_painter.draw(context.painter, strip, role, TextStyle::Body, theme.muted));
  }
  context.text_painter.draw(
      context.painter, strip,
      plain(distinct_names(outline.model(Reference), outline.model(Candidate))[context.side]),
      TextStyle::Bold, theme.text, Qt::AlignLeft, Qt::ElideLeft);
}

double paint_legend(QPainter* painter, TextPainter& text_painter, const Scene& scene,
                    const QRectF& area) {
  constexpr double line = 18;
  const Theme& theme = scene.theme();
  QPointF at = area.topLeft();
  const auto add = [&](const QString& label, const QColor& swatch, bool is_diamond) {
    const double indent = swatch.isValid() ? 15 : 0;
    const double width = indent + text_painter.width(label, TextStyle::Small);
    if (at.x() + width > area.right() && at.x() > area.left()) at = {area.left(), at.y() + line};
    if (painter != nullptr) {
      const QPointF centre = at + QPointF(5, line / 2);
      painter->setPen(Qt::NoPen);
      painter->setBrush(swatch);
      if (is_diamond) {
        painter->drawConvexPolygon(QPolygonF{centre + QPointF(0, -5), centre + QPointF(5, 0),
                                             centre + QPointF(0, 5), centre + QPointF(-5, 0)});
      } else if (swatch.isValid()) {
        painter->drawRoundedRect(QRectF(centre - QPointF(5, 5), QSizeF(10, 10)), 2, 2);
      }
      text_painter.draw(*painter, QRectF(at.x() + indent, at.y(), width, line), label,
                        TextStyle::Small, swatch.isValid() ? theme.text : theme.muted);
    }
    at.rx() += width + 12;
  };

  const Outline& outline = scene.outline();
  const bool has_diamonds =
      !outline.presentation.unfold_quantizers && std::ranges::any_of(both_sides, [&](Side side) {
        return !outline.model(side).quantizers.empty();
      });
  add(plain(scene.colouring->mode().title), {}, false);
  for (const Colouring::LegendEntry& entry : scene.colouring->legend()) {
    if (entry.is_used && (!has_diamonds || !entry.is_quantizer)) {
      add(plain(entry.label), theme.strong(entry.tone), false);
    }
  }
  if (has_diamonds) add("quantizer", theme.strong("quantize"), true);
  return at.y() + line - area.top();
}

}  // namespace twinlens
