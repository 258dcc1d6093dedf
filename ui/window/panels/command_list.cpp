#include "ui/window/panels/command_list.h"

#include <QMenu>
#include <QMenuBar>

namespace twinlens {
namespace {

constexpr int most_rows = 8;
constexpr int list_width = 380;

QStringList words_of(const QString& text) {
  static const QRegularExpression separators(R"([\s:…-]+)");
  return text.split(separators, Qt::SkipEmptyParts);
}

}  // namespace

CommandList::CommandList(QWidget& field, const QMenuBar& menus)
    : QListWidget(&field), field_(field), menus_(menus) {
  setObjectName("commands");
  setAccessibleName("Matching commands");
  setFocusPolicy(Qt::NoFocus);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setSpacing(2);
  hide();
}

// A command in a submenu goes by that menu's title too, as in "Theme: Dark".
void CommandList::add_matches(const QList<QAction*>& actions, const QString& prefix,
                              const QStringList& words) {
  for (QAction* action : actions) {
    if (action->isSeparator() || !action->isEnabled() || !action->isVisible()) continue;
    const QString title = prefix + action->text().replace(QRegularExpression("&(.)"), "\\1");
    if (const QMenu* menu = action->menu()) {
      add_matches(menu->actions(), menus_.actions().contains(action) ? "" : title + ": ", words);
      continue;
    }
    const QStringList own = words_of(title);
    const auto starts_a_word = [&](const QString& word) {
      return std::ranges::any_of(
          own, [&](const QString& each) { return each.startsWith(word, Qt::CaseInsensitive); });
    };
    if (!std::ranges::all_of(words, starts_a_word)) continue;
    const QString keys = action->shortcut().toString(QKeySequence::NativeText);
    addItem(keys.isEmpty() ? title : QString("%1  (%2)").arg(title, keys));
    commands_.emplace_back(action);
  }
}

void CommandList::offer(const QString& text) {
  clear();
  commands_.clear();
  const QStringList words = words_of(text);
  if (text.size() > 1 && !words.isEmpty()) add_matches(menus_.actions(), {}, words);
  if (count() == 0) {
    hide();
    return;
  }
  // As a child of the window, the list can cover the panels.
  QWidget* window = field_.window();
  if (parentWidget() != window) setParent(window);
  const QPoint corner = field_.mapTo(window, field_.rect().bottomRight());
  setGeometry(std::max(corner.x() - list_width, 0), corner.y() + 2, list_width,
              (std::min(count(), most_rows) * (sizeHintForRow(0) + (2 * spacing()))) + 6);
  show();
  raise();
}

void CommandList::step(int direction) {
  if (!isHidden()) setCurrentRow(std::clamp(currentRow() + direction, -1, count() - 1));
}

QAction* CommandList::chosen() const {
  return isHidden() || currentRow() < 0 ? nullptr
                                        : commands_[static_cast<std::size_t>(currentRow())];
}

}  // namespace twinlens
