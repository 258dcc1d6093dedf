#include "ui/window/panels/labels.h"

#include <QApplication>
#include <QPainter>
#include <QRegularExpression>

#include "ui/paint/text.h"
#include "ui/window/panels/page_view.h"

namespace twinlens {

ElidedLabel::ElidedLabel(const char* name) {
  setObjectName(name);
  setTextFormat(Qt::PlainText);
}

void ElidedLabel::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.setPen(palette().color(foregroundRole()));
  painter.drawText(rect(), Qt::AlignVCenter | Qt::TextSingleLine,
                   fontMetrics().elidedText(text(), Qt::ElideRight, width() + 1));
}

QLabel* wrapping_label(std::string_view text, QWidget* parent) {
  static const QRegularExpression dot_in_name(R"(\.(?=[A-Za-z_]))");
  auto* label = new QLabel(parent);
  label->setTextFormat(Qt::PlainText);
  label->setText(plain(text).replace(dot_in_name, QString('.') + break_mark));
  label->setWordWrap(true);
  label->setMinimumWidth(1);
  if (text.empty()) label->hide();
  return label;
}

void scale_font(QWidget& widget, double factor, bool is_bold) {
  QFont font = QApplication::font();
  font.setPointSizeF(font.pointSizeF() * factor);
  font.setWeight(is_bold ? QFont::Medium : QFont::Normal);
  widget.setFont(font);
}

void make_primary(QWidget& button) { button.setProperty("primary", true); }

bool is_primary(const QWidget* button) {
  return button != nullptr && button->property("primary").toBool();
}

}  // namespace twinlens
