#include "ui/window/panels/search_box.h"

#include <QBoxLayout>
#include <QLabel>
#include <QLineEdit>
#include <QShortcut>
#include <QToolButton>
#include <algorithm>

#include <QKeyEvent>
#include "ui/window/panels/command_list.h"
#include "ui/window/panels/icons.h"

namespace twinlens {

SearchBox::SearchBox(Selection& selection, const Commands& commands, const QMenuBar& menus)
    : selection_(selection),
      text_(new QLineEdit),
      is_expression_(new QToolButton),
      count_(new QLabel),
      commands_(new CommandList(*text_, menus)) {
  text_->setObjectName("search");
  text_->setAccessibleName("Search");
  text_->setPlaceholderText("Search layers and commands");
  text_->addAction(icon("search"), QLineEdit::LeadingPosition);
  text_->setMinimumWidth(110);
  text_->setMaximumWidth(250);
  text_->installEventFilter(this);
  is_expression_->setObjectName("search_expression");
  is_expression_->setText(".*");
  is_expression_->setToolTip("Search by regular expression");
  is_expression_->setAccessibleName("Regular expression");
  is_expression_->setCheckable(true);
  is_expression_->setAutoRaise(true);
  count_->setObjectName("search_count");
  count_->setTextFormat(Qt::PlainText);
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins(4, 0, 4, 0);
  row->setSpacing(4);
  row->addStretch(1);
  row->addWidget(count_);
  row->addWidget(text_, 4);
  row->addWidget(is_expression_);
  setFocusProxy(text_);
  setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);

  const auto search = [this] {
    commands_->offer(is_expression_->isChecked() ? QString() : text_->text());
    selection_.search(pattern());
  };
  connect(text_, &QLineEdit::textChanged, this, search);
  connect(is_expression_, &QToolButton::toggled, this, search);
  connect(text_, &QLineEdit::returnPressed, this, &SearchBox::take_choice);
  connect(commands_, &QListWidget::itemClicked, this, &SearchBox::take_choice);
  connect(&selection, &Selection::found, this, [this] {
    show_count();
    // Where no layer matches, Enter takes the first command.
    if (selection_.highlights().found.empty() && commands_->chosen() == nullptr) commands_->step(1);
    if (std::exchange(wants_first_, false)) take_choice();
  });
  connect(&selection, &Selection::selected, this, &SearchBox::show_count);
  connect(commands.find, &QAction::triggered, this,
          [this] { text_->setFocus(Qt::ShortcutFocusReason); });
  new QShortcut(Qt::Key_Escape, text_, text_, &QLineEdit::clear, Qt::WidgetShortcut);
}

// Runs the highlighted command, or else goes to the next layer that matches.
void SearchBox::take_choice() {
  if (QAction* command = commands_->chosen()) {
    text_->clear();
    command->trigger();
    return;
  }
  wants_first_ = selection_.is_searching();
  if (wants_first_) return;
  commands_->hide();
  selection_.step(Selection::Stops::Matches, 1);
}

bool SearchBox::eventFilter(QObject* watched, QEvent* event) {
  if (event->type() == QEvent::FocusOut && !commands_->underMouse()) commands_->hide();
  const auto* key = event->type() == QEvent::KeyPress ? dynamic_cast<QKeyEvent*>(event) : nullptr;
  if (key != nullptr && (key->key() == Qt::Key_Up || key->key() == Qt::Key_Down)) {
    commands_->step(key->key() == Qt::Key_Up ? -1 : 1);
    return true;
  }
  return QWidget::eventFilter(watched, event);
}

QRegularExpression SearchBox::pattern() const {
  return QRegularExpression(
      is_expression_->isChecked() ? text_->text() : QRegularExpression::escape(text_->text()),
      QRegularExpression::CaseInsensitiveOption);
}

void SearchBox::show_count() {
  const std::vector<std::size_t>& found = selection_.highlights().found;
  const std::optional<Item> item = selection_.item();
  const auto current =
      item && !item->is_group ? std::ranges::find(found, item->index) : found.end();
  if (text_->text().isEmpty() || (found.empty() && !commands_->isHidden())) {
    count_->clear();
  } else if (!pattern().isValid()) {
    count_->setText("Invalid expression");
  } else if (current != found.end()) {
    count_->setText(QString("%1 of %2").arg(current - found.begin() + 1).arg(found.size()));
  } else {
    count_->setText(QString("%1 found").arg(found.size()));
  }
}

}  // namespace twinlens
