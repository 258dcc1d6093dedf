// Every colour, light and dark. No colour carries meaning alone: a label or a figure stands by it.
#pragma once

#include <QColor>
#include <QPalette>
#include <string_view>

#include "core/base/index.h"

namespace twinlens {

struct Theme {
  static const Theme& of(bool dark);

  // For a metatype, a data type, a change, or a grade of a figure.
  QColor strong(std::string_view tone) const;
  // The same as a background for `text`.
  QColor tint(std::string_view tone) const;
  // What can be read on `strong(tone)`.
  QColor text_on(std::string_view tone) const;
  QPalette palette() const;

  bool dark;
  QColor window;
  QColor canvas;
  QColor card;
  QColor border;
  QColor text;
  QColor muted;
  QColor wire;
  QColor accent;
  Sides<QColor> series;
};

// `share` of the way from `a` to `b`.
QColor blend(const QColor& a, const QColor& b, float share);

}  // namespace twinlens
