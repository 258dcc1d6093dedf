#include "ui/paint/theme.h"

#include <unordered_map>

namespace twinlens {
namespace {

// A tone's entry in the table of colours.
struct ToneColour {
  QRgb rgb = 0x8b939e;      // Grey, for a tone that is not in the table.
  bool is_neutral = false;  // A pale grey for "nothing to see", which the dark theme dims.
};

// The colours of the grades, the changes, the metatypes and the data types. Grades run from dark
// red through amber to blue, and differ in lightness too, so that colour-blind users can tell them
// apart.
const std::unordered_map<std::string_view, ToneColour>& tones() {
  static const std::unordered_map<std::string_view, ToneColour> table{
      {"bad", {0xc8321f}},
      {"doubtful", {0xf2b02e}},
      {"fair", {0x9ccbe8}},
      {"good", {0x2a76b8}},
      {"exact", {0x5f6b7a}},
      {"none", {0xb9bfc7, true}},

      {"removed", {0xc8321f}},
      {"added", {0x129a74}},
      {"changed", {0xf2b02e}},
      {"quantized", {0x2a76b8}},
      {"fused", {0x9a6fd0}},
      {"weights", {0xd9729f}},
      {"same", {0xb9bfc7, true}},

      {"convolution", {0x2f74d0}},
      {"linear", {0x5558d9}},
      {"matmul", {0x8a5cd6}},
      {"embedding", {0xb350c2}},
      {"attention", {0xd9488f}},
      {"recurrent", {0xa8466b}},
      {"normalisation", {0x12a08a}},
      {"activation", {0xec8420}},
      {"pooling", {0x3f9f45}},
      {"resampling", {0x7ba428}},
      {"arithmetic", {0x1fa8d4}},
      {"reduction", {0x2d7f96}},
      {"comparison", {0x9c9440}},
      {"reshaping", {0x9aa5b5}},
      {"concatenation", {0xb5763f}},
      {"indexing", {0xb39b84}},
      {"creation", {0x7fa393}},
      {"cast", {0xa593c4}},
      {"identity", {0xc3c7cc, true}},
      {"quantize", {0xe0b400}},
      {"control", {0x8c5a4a}},
      {"input", {0x566273}},
      {"unknown", {0xe03c3c}},

      {"float32", {0x9aa5b5}},
      {"float64", {0x566273}},
      {"float16", {0x1fa8d4}},
      {"bfloat16", {0x12a08a}},
      {"int8", {0xec8420}},
      {"uint8", {0xe0b400}},
      {"qint8", {0xec8420}},
      {"quint8", {0xe0b400}},
      {"int16", {0xb5763f}},
      {"int32", {0x8a5cd6}},
      {"int64", {0x5558d9}},
      {"bool", {0xd9488f}},
      {"float8_e4m3fn", {0x3f9f45}},
      {"float8_e5m2", {0x7ba428}},
  };
  return table;
}

}  // namespace

QColor blend(const QColor& a, const QColor& b, float share) {
  const auto mix = [&](float x, float y) { return x + ((y - x) * share); };
  return QColor::fromRgbF(mix(a.redF(), b.redF()), mix(a.greenF(), b.greenF()),
                          mix(a.blueF(), b.blueF()));
}

const Theme& Theme::of(bool dark) {
  static const Theme light_theme{.dark = false,
                                 .window = 0xf1f3f5,
                                 .canvas = 0xfafbfc,
                                 .card = 0xffffff,
                                 .border = 0xc4cad2,
                                 .text = 0x1c2128,
                                 .muted = 0x5c6673,
                                 .wire = 0x7d8794,
                                 .accent = 0x1a66d6,
                                 .series = {0x2a76b8, 0xe07b12}};
  static const Theme dark_theme{.dark = true,
                                .window = 0x24282f,
                                .canvas = 0x16191e,
                                .card = 0x272c34,
                                .border = 0x4a525e,
                                .text = 0xe7eaee,
                                .muted = 0xa3acb8,
                                .wire = 0x8791a0,
                                .accent = 0x5fa4ff,
                                .series = {0x5fa4ee, 0xf5a043}};
  return dark ? dark_theme : light_theme;
}

QColor Theme::strong(std::string_view tone) const {
  const auto found = tones().find(tone);
  const ToneColour entry = found == tones().end() ? ToneColour() : found->second;
  const QColor colour(entry.rgb);
  return dark && entry.is_neutral ? blend(colour, canvas, 0.72F) : colour;
}

QColor Theme::tint(std::string_view tone) const {
  return blend(card, strong(tone), dark ? 0.36F : 0.24F);
}

QColor Theme::text_on(std::string_view tone) const {
  return qGray(strong(tone).rgb()) > 140 ? of(false).text : QColor(Qt::white);
}

QPalette Theme::palette() const {
  QPalette result(dark ? window.lighter(125) : card, window);
  for (const auto role :
       {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
    result.setColor(role, text);
    result.setColor(QPalette::Disabled, role, blend(muted, window, 0.45F));
  }
  result.setColor(QPalette::Base, dark ? blend(canvas, window, 0.4F) : card);
  result.setColor(QPalette::AlternateBase, dark ? window : canvas);
  result.setColor(QPalette::ToolTipBase, card);
  result.setColor(QPalette::PlaceholderText, muted);
  result.setColor(QPalette::Highlight, blend(card, accent, dark ? 0.45F : 0.22F));
  result.setColor(QPalette::HighlightedText, text);
  result.setColor(QPalette::Accent, accent);
  result.setColor(QPalette::Link, accent);
  result.setColor(QPalette::Mid, border);
  return result;
}

}  // namespace twinlens
