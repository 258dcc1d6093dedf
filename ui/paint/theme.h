// The colours of the light and the dark theme. No colour carries meaning alone: a label or a number
// always goes with it.
#pragma once

#include <QColor>
#include <QPalette>
#include <string_view>

#include "core/base/index.h"

namespace twinlens {

// One set of colours. A *tone* is the key of a colour that means something: a metatype, a data
// type, a kind of change or a grade.
struct Theme {
  // The dark or the light theme, which lives as long as the program.
  static const Theme& of(bool dark);

  // The tone's colour at full strength; grey for an unknown tone.
  QColor strong(std::string_view tone) const;
  // A faint version of the tone's colour, as a background for text in the colour `text`.
  QColor tint(std::string_view tone) const;
  // A text colour that is readable on `strong(tone)`.
  QColor text_on(std::string_view tone) const;
  // The theme's colours for Qt's own widgets.
  QPalette palette() const;

  bool dark;
  QColor window;  // The background of the window and of headings.
  QColor canvas;  // The background of the graphs.
  QColor card;    // The background of cards and charts.
  QColor border;
  QColor text;
  QColor muted;  // Secondary text.
  QColor wire;
  QColor accent;         // The selection, traced wires and hyperlinks.
  Sides<QColor> series;  // Each model's colour in charts and headings.
};

// Mixes two colours: a `share` of 0 gives `a`, and 1 gives `b`.
QColor blend(const QColor& a, const QColor& b, float share);

}  // namespace twinlens
