#include "ui/paint/text.h"

#include "core/base/printable.h"
#include "core/text/wording.h"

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

QString operator_label(const NodeInfo& node) {
  std::string_view name = node.op;
  if (node.metatype == Metatype::Unknown) return plain(name);
  if (const std::size_t scope = name.find("::"); scope != std::string_view::npos) {
    name.remove_prefix(scope + 2);
  }
  return plain(name.substr(0, name.find('.')));
}

QString weight_label(const NodeInfo& node) {
  if (node.weights.empty() || !node.weights[0].type || node.metatype == Metatype::Normalisation ||
      node.metatype == Metatype::Quantize) {
    return {};
  }
  return plain(dtype_text(node.weights[0])) + ' ' + shape_label(node.weights[0]);
}

}  // namespace twinlens
