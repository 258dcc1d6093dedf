#include "ui/paint/text.h"

#include "core/base/printable.h"

namespace twinlens {

QString plain(std::string_view text, bool keep_line_breaks) {
  QString result = QString::fromStdString(printable(text, keep_line_breaks));
  // XML, and so SVG, cannot hold the code points U+FFFE and U+FFFF.
  return result.replace(QChar(0xfffe), QChar::ReplacementCharacter)
      .replace(QChar(0xffff), QChar::ReplacementCharacter);
}

QString escaped(std::string_view text) {
  return plain(text, true).toHtmlEscaped().replace('\n', "<br>");
}

QString tooltip(const QString& text) {
  return "<p style='white-space:pre-wrap'>" + text.toHtmlEscaped() + "</p>";
}

QString shape_label(const TensorInfo& tensor) {
  return tensor.type && tensor.type->has_shape ? plain(shape_text(tensor.type->shape, "×"))
                                               : QString();
}

}  // namespace twinlens
