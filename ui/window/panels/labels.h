// Labels that show a model's text literally, and never widen the window.
#pragma once

#include <QLabel>

namespace twinlens {

// One line of plain text, which ends in an ellipsis where it does not fit.
class ElidedLabel : public QLabel {
 public:
  // `name` is the object name.
  explicit ElidedLabel(const char* name);

  QSize minimumSizeHint() const override { return {0, QLabel::minimumSizeHint().height()}; }

 protected:
  void paintEvent(QPaintEvent* event) override;
};

// Makes a label of plain text that wraps, also after the dots of a long name. It is hidden if the
// text is empty.
QLabel* wrapping_label(std::string_view text, QWidget* parent);

// Makes the widget's font `factor` times as large as the application's, and bold if asked.
void scale_font(QWidget& widget, double factor, bool is_bold);

// Makes a button stand out as the one to press.
void make_primary(QWidget& button);
// Whether `make_primary` was called on the widget, which may be null.
bool is_primary(const QWidget* button);

}  // namespace twinlens
