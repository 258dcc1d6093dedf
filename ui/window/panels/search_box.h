// The search field in the toolbar.
#pragma once

#include <QWidget>

#include "ui/session/selection.h"
#include "ui/window/panels/commands.h"

class QLabel;
class QLineEdit;
class QMenuBar;
class QToolButton;

namespace twinlens {

class CommandList;

// Finds layers by name, operator, module or regular expression, and shows how many match. It also
// offers the commands of `menus` that match, and handles the Find command.
class SearchBox : public QWidget {
 public:
  SearchBox(Selection& selection, const Commands& commands, const QMenuBar& menus);

  bool eventFilter(QObject* watched, QEvent* event) override;

 private:
  void take_choice();
  QRegularExpression pattern() const;
  void show_count();

  Selection& selection_;
  QLineEdit* text_;
  QToolButton* is_expression_;
  QLabel* count_;
  CommandList* commands_;
  bool wants_first_ = false;  // Enter was pressed before the search had ended.
};

}  // namespace twinlens
