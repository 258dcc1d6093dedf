// Text from models and users, on its way to the screen. It must stay text wherever it lands.
#pragma once

#include <QString>
#include <string_view>

namespace twinlens {

// With control characters spelled out. For plain-text widgets and for painting.
QString plain(std::string_view text, bool keep_line_breaks = false);

// For rich text and HTML.
QString escaped(std::string_view text);

// Qt guesses whether a tooltip is rich text; this leaves it no guess.
QString tooltip(const QString& text);

// "1×3×8×8" for "1x3x8x8".
QString shape_label(std::string_view shape);

}  // namespace twinlens
