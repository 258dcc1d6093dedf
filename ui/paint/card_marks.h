// Paints what is attached to a card: the numbers of findings and notes, and a module's colours.
#pragma once

#include "ui/paint/graph_painter.h"

namespace twinlens {

// Paints a number in a disc. `fill` is the disc's colour, and `ink` the number's.
void paint_number(QPainter& painter, TextPainter& text_painter, QPointF centre, std::size_t number,
                  const QColor& fill, const QColor& ink);

// The tone of a finding's number: red for one that explains error, and grey for any other.
std::string_view finding_tone(const Finding& finding);

// Pins the numbers of the findings that blame the card's item to its right edge, in the candidate's
// pane. The pins keep their size on screen when the view is zoomed out.
void paint_finding_pins(const PaintContext& context, const Placement& placement);

// Paints the number of the first note in the card's item at its top left.
void paint_note_number(const PaintContext& context, const Placement& placement);

// Fills `area` with the mix of a group's colours, side by side.
void paint_mix(const PaintContext& context, std::size_t group, const QRectF& area);

}  // namespace twinlens
