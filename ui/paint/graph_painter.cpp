#include "ui/paint/graph_painter.h"

#include <QPainterPath>
#include <algorithm>
#include <span>

#include "core/diagram/sizes.h"
#include "core/text/wording.h"
#include "ui/paint/text.h"

namespace twinlens {
namespace {

// The opacity of whatever is not connected to the traced item.
constexpr double faded = 0.25;

bool is_unrelated(const Outline& outline, const Highlights& highlights, Item item) {
  if (highlights.relations.empty()) return false;
  const auto [begin, end] = outline.blocks_of(item);
  return std::ranges::all_of(std::span(highlights.relations).subspan(begin, end - begin),
                             [](Relation relation) { return relation == Relation::Unrelated; });
}

bool contains_search_result(const Outline& outline, const Highlights& highlights, Item item) {
  const auto [begin, end] = outline.blocks_of(item);
  const auto first = std::ranges::lower_bound(highlights.found, begin);
  return first != highlights.found.end() && *first < end;
}

std::vector<const Placement*> placements_in(const Drawing& drawing, const QRectF& reach) {
  std::vector<const Placement*> placements;
  for (const Placement& placement : drawing.placements) {
    if (placement.area.y <= reach.bottom() && placement.area.bottom() >= reach.top() &&
        placement.area.x <= reach.right() && placement.area.right() >= reach.left()) {
      placements.push_back(&placement);
    }
  }
  return placements;
}

void paint_frame(const PaintContext& context, const Placement& placement, const QRectF& visible) {
  const Theme& theme = context.scene.theme();
  const Group& group = context.scene.outline().groups[placement.item.index];
  // A frame can be a million pixels tall, which is too much for Qt's rasteriser, so clip it first.
  const QRectF area = rectangle(placement.area) & visible.adjusted(-50, -50, 50, 50);
  const QColor fill = blend(theme.canvas, theme.muted, group.depth % 2 == 1 ? 0.07F : 0.01F);
  context.painter.fillRect(area.adjusted(2, 2, -2, -2), fill);
  context.box(area, 6, {}, QPen(blend(theme.canvas, theme.border, 0.8F), 1));
}

void paint_frame_title(const PaintContext& context, const Placement& placement) {
  const Theme& theme = context.scene.theme();
  const Outline& outline = context.scene.outline();
  const Group& group = outline.groups[placement.item.index];
  QRectF title(placement.area.x + 8, placement.area.y + 3, placement.area.width - 16,
               sizes::frame_title - 4);
  const QString name =
      "▾ " + plain(placement.area.y == 0 ? group.name : outline.short_name(placement.item));
  const QString type = plain(group.type);
  const double room = title.width();
  const double name_width = std::min(context.text_painter.width(name, TextStyle::Body), room);
  const double width =
      std::min(name_width + context.text_painter.width(type, TextStyle::Small) + 8, room);
  // Cover the incoming wires behind the title, so that they do not run through the text.
  context.painter.fillRect(QRectF(title.x(), title.y() + 2, width, title.height() - 3),
                           blend(theme.canvas, theme.muted, group.depth % 2 == 1 ? 0.07F : 0.01F));
  context.text_painter.draw(context.painter, title, name, TextStyle::Body, theme.text,
                            Qt::AlignLeft, Qt::ElideMiddle);
  title.setLeft(title.left() + name_width + 6);
  context.text_painter.draw(context.painter, title, type, TextStyle::Small, theme.muted);
}

void paint_wire(const PaintContext& context, const Wire& wire, const QRectF& visible,
                const QPen& pen) {
  QPainter& painter = context.painter;
  const bool has_head = wire.arrives_at != none && context.shows_text();
  const QPointF from(wire.from.x, wire.from.y);
  const QPointF to(wire.to.x, wire.to.y);
  painter.setPen(pen);
  if (from.x() == to.x()) {
    painter.drawLine(QPointF(from.x(), std::max(from.y(), visible.top())),
                     QPointF(to.x(), std::min(to.y() - (has_head ? 3 : 0), visible.bottom())));
  } else if (!context.shows_text()) {
    painter.drawLine(from, to);
  } else {
    // The curve ends vertically, just inside the arrowhead.
    const double end = to.y() - (has_head ? 5 : 0);
    QPainterPath curve(from);
    // The curve never runs level in its middle, where two crossing wires would seem to join.
    const double bend = 0.35 * (end - from.y());
    curve.cubicTo(from.x(), from.y() + bend, to.x(), end - bend, to.x(), end);
    painter.strokePath(curve, pen);
  }
  if (!has_head) return;
  const std::array head{to, to + QPointF(-3.5, -6.5), to + QPointF(3.5, -6.5)};
  painter.setPen(Qt::NoPen);
  painter.setBrush(pen.color());
  painter.drawConvexPolygon(head.data(), head.size());
}

void paint_wires(const PaintContext& context, const QRectF& visible, const Highlights& highlights) {
  const Theme& theme = context.scene.theme();
  // Qt strokes a cosmetic hairline much faster than any other line.
  const QPen usual(theme.wire, context.zoom < 1 ? 0 : 1.2, Qt::SolidLine, Qt::FlatCap);
  QPen unrelated = usual;
  unrelated.setColor(blend(theme.canvas, theme.wire, faded));
  const QPen traced(theme.accent, 1.8, Qt::SolidLine, Qt::FlatCap);
  for (const Wire& wire : context.scene.drawing().wires) {
    if (wire.to.y < visible.top() || wire.from.y > visible.bottom() || !wire.sides[context.side] ||
        std::max(wire.from.x, wire.to.x) < visible.left() ||
        std::min(wire.from.x, wire.to.x) > visible.right()) {
      continue;
    }
    if (highlights.relations.empty()) {
      paint_wire(context, wire, visible, usual);
      continue;
    }
    const bool related = highlights.relations[wire.net] != Relation::Unrelated &&
                         (wire.arrives_at == none ||
                          !is_unrelated(context.scene.outline(), highlights,
                                        context.scene.drawing().placements[wire.arrives_at].item));
    paint_wire(context, wire, visible, related ? traced : unrelated);
  }
}

// In a review, says across the pane which blocks are left out.
void paint_gap(const PaintContext& context, const Drawing::Gap& gap, const QRectF& visible) {
  const QRectF strip(visible.left(), gap.y, visible.width(), sizes::review_gap);
  if (!strip.intersects(visible)) return;
  const Theme& theme = context.scene.theme();
  context.painter.fillRect(strip.adjusted(1, 0, -1, 0), blend(theme.canvas, theme.accent, 0.09F));
  context.text_painter.draw(context.painter, strip, plain(gap.text), TextStyle::Small, theme.muted,
                            Qt::AlignHCenter);
}

// Outlines a hovered, selected or found item. The line stays visible when zoomed out.
void paint_ring(const PaintContext& context, const QRectF& area, const QRectF& visible,
                const QColor& colour, double width) {
  const double thickness = std::max(width, width / context.zoom / 1.5);
  const QRectF ring = area.adjusted(-1.5, -1.5, 1.5, 1.5) & visible.adjusted(-50, -50, 50, 50);
  if (!ring.isEmpty()) context.box(ring, 7, {}, QPen(colour, thickness));
}

}  // namespace

void PaintContext::box(const QRectF& area, double radius, const QColor& fill,
                       const QPen& pen) const {
  if (!shows_small_text() && pen.style() == Qt::NoPen) {
    painter.fillRect(area, fill);
    return;
  }
  QPen line = pen;
  if (line.widthF() * zoom < 1) line.setWidth(0);
  painter.setPen(line);
  painter.setBrush(fill.isValid() ? QBrush(fill) : QBrush());
  if (shows_small_text()) {
    painter.drawRoundedRect(area, radius, radius);
  } else {
    painter.drawRect(area);
  }
}

double PaintContext::sqnr_pill(const QRectF& area, const Measurement* measurement) const {
  const QString label = plain(headline(measurement));
  if (label.isEmpty() || measurement->is_unrecorded()) return 0;
  const std::string_view tone = sqnr_tone(measurement, scene.bands);
  const double width = shows_text() ? text_painter.width(label, TextStyle::Small) + 12 : 56;
  const QRectF pill(area.right() - width, area.center().y() - 8, width, 16);
  box(pill, 8, scene.theme().strong(tone));
  if (shows_text()) {
    text_painter.draw(painter, pill, label, TextStyle::Small, scene.theme().text_on(tone),
                      Qt::AlignHCenter);
  }
  return width;
}

double PaintContext::what_if_tag(const QRectF& area, const QString& text,
                                 Qt::Alignment alignment) const {
  if (!shows_text()) return 0;
  const Theme& theme = scene.theme();
  const double width = std::min(text_painter.width(text, TextStyle::Small) + 8, area.width());
  const QRectF label(alignment == Qt::AlignRight ? area.right() - width : area.left(),
                     area.center().y() - 6.5, width, 13);
  box(label, 3, theme.tint("changed"), QPen(theme.strong("changed"), 1));
  text_painter.draw(painter, label, text, TextStyle::Small, theme.text, Qt::AlignHCenter);
  return width;
}

void PaintContext::note_badge(QPointF corner, int number) const {
  const QRectF disc(corner, QSizeF(17, 17));
  box(disc, 8.5, scene.theme().text);
  text_painter.draw(painter, disc, QString::number(number), TextStyle::Small, scene.theme().canvas,
                    Qt::AlignHCenter);
}

void paint_graph(const PaintContext& context, const QRectF& visible, const Highlights& highlights) {
  const Outline& outline = context.scene.outline();
  const Theme& theme = context.scene.theme();
  context.painter.setRenderHint(QPainter::Antialiasing, context.shows_text());
  // Wire labels and quantizer diamonds stick out of their card, so look a little beyond `visible`.
  const QRectF reach = visible.adjusted(-60, -sizes::wire_label_room, 20, sizes::wire_label_room);
  const std::vector<const Placement*> placements = placements_in(context.scene.drawing(), reach);
  for (const Placement* placement : placements) {
    if (placement->is_frame) paint_frame(context, *placement, visible);
  }
  for (const Drawing::Gap& gap : context.scene.drawing().gaps) paint_gap(context, gap, visible);
  paint_wires(context, reach, highlights);
  for (const Placement* placement : placements) {
    if (placement->is_frame) {
      if (context.shows_text() && placement->area.y > reach.top() - sizes::frame_title) {
        paint_frame_title(context, *placement);
      }
      continue;
    }
    if (!highlights.relations.empty()) {
      context.painter.setOpacity(is_unrelated(outline, highlights, placement->item) ? faded : 1);
    }
    paint_card(context, *placement);
    if (!highlights.relations.empty()) context.painter.setOpacity(1);
    if (contains_search_result(outline, highlights, placement->item)) {
      paint_ring(context, rectangle(placement->area), visible, theme.strong("embedding"), 2);
    }
  }
  for (const auto& [item, width] :
       {std::pair(highlights.hovered, 1.4), {highlights.selected, 2.8}}) {
    const Placement* placement =
        item ? context.scene.drawing().placement_showing(outline, *item) : nullptr;
    if (placement != nullptr) {
      paint_ring(context, rectangle(placement->area), visible, theme.accent, width);
    }
  }
}

}  // namespace twinlens
