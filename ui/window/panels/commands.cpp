#include "ui/window/panels/commands.h"

#include <QActionGroup>
#include <QKeySequence>
#include <algorithm>
#include "ui/paint/text.h"

namespace twinlens {

Commands::Commands(QObject* parent) : QObject(parent) {
  for (QAction* toggle :
       {unfold_quantizers, show_auxiliary, fold_unchanged, trace, ignore_padding}) {
    toggle->setCheckable(true);
  }
  auto* themes = new QActionGroup(this);
  for (QAction* theme : {system_theme, light_theme, dark_theme}) {
    themes->addAction(theme)->setCheckable(true);
  }
}

QAction* Commands::colour_by(ColourBy key) const {
  const auto found =
      std::ranges::find(colourings, key, [](const ColourCommand& each) { return each.mode->key; });
  return found == colourings.end() ? nullptr : found->action;
}

QAction* Commands::add(const QString& title, const QString& keys) {
  return needing_models_.emplace_back(add_always(title, keys));
}

QAction* Commands::add_always(const QString& title, const QString& keys) {
  auto* action = new QAction(title, this);
  if (!keys.isEmpty()) {
    action->setShortcuts(QKeySequence::listFromString(keys));
    action->setToolTip(action->toolTip() + " (" +
                       action->shortcut().toString(QKeySequence::NativeText) + ')');
  }
  return all_.emplace_back(action);
}

// The shortcuts follow the row of digits: Alt+1 to Alt+9, and then Alt+0.
std::vector<Commands::ColourCommand> Commands::add_colourings() {
  std::vector<ColourCommand> added;
  auto* group = new QActionGroup(this);
  for (const ColourMode& mode : colour_modes()) {
    const std::size_t number = added.size() + 1;
    QAction* action =
        add(plain(mode.title), number > 10 ? QString() : QString("Alt+%1").arg(number % 10));
    group->addAction(action)->setCheckable(true);
    added.push_back({&mode, action});
  }
  return added;
}

}  // namespace twinlens
