// The commands that the search box offers.
#pragma once

#include <QListWidget>
#include <QPointer>

class QMenuBar;

namespace twinlens {

// A list of the menus' commands that match a text. It drops down from the search field, which keeps
// the keyboard focus.
class CommandList : public QListWidget {
 public:
  // The list hangs below `field`, and takes its commands from `menus`.
  CommandList(QWidget& field, const QMenuBar& menus);

  // Lists the enabled commands that have a word starting with each word of `text`, and hides if
  // there are none.
  void offer(const QString& text);
  // Highlights the next (1) or the previous (-1) command.
  void step(int direction);
  // The highlighted command; null if there is none, or if the list is hidden.
  QAction* chosen() const;

 private:
  void add_matches(const QList<QAction*>& actions, const QString& prefix, const QStringList& words);

  QWidget& field_;
  const QMenuBar& menus_;
  std::vector<QPointer<QAction>> commands_;  // By row.
};

}  // namespace twinlens
