// Finds pairs by name, operator, module or regular expression.
#pragma once

#include <QWidget>

#include "ui/session/selection.h"

class QLabel;
class QLineEdit;
class QToolButton;

namespace twinlens {

class SearchBox : public QWidget {
 public:
  explicit SearchBox(Selection& selection);

 private:
  QRegularExpression pattern() const;
  void show_count();

  Selection& selection_;
  QLineEdit* text_;
  QToolButton* is_expression_;
  QLabel* count_;
  bool wants_first_ = false;  // Enter was pressed before the search had ended.
};

}  // namespace twinlens
