#include "ui/window/panels/banner.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPainter>
#include <QPushButton>
#include <QToolButton>

#include "ui/window/panels/icons.h"

namespace twinlens {
namespace {

constexpr qsizetype longest_message = 1200;

}  // namespace

Banner::Banner(const Session& session)
    : session_(session), text_(new QLabel), button_(new QPushButton) {
  setObjectName("banner");
  setAccessibleName("Message");
  text_->setTextFormat(Qt::PlainText);
  text_->setWordWrap(true);
  text_->setMinimumWidth(100);  // A long path must not widen the window.
  text_->setTextInteractionFlags(Qt::TextSelectableByMouse);
  auto* dismiss = new QToolButton;
  dismiss->setIcon(icon("close"));
  dismiss->setAutoRaise(true);
  dismiss->setAccessibleName("Dismiss");
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins(14, 6, 6, 6);
  row->addWidget(text_, 1);
  row->addWidget(button_);
  row->addWidget(dismiss, 0, Qt::AlignTop);
  connect(dismiss, &QToolButton::clicked, this, &Banner::hide);
  connect(button_, &QPushButton::clicked, this, [this] {
    hide();
    std::exchange(action_, [] {})();
  });
  hide();
}

void Banner::tell(Kind kind, const QString& text) {
  kind_ = kind;
  text_->setText(text.size() > longest_message ? text.first(longest_message) + "…" : text);
  setAccessibleDescription(text);
  button_->hide();
  show();
  update();
}

void Banner::offer(const QString& text, const QString& button, std::function<void()> action) {
  tell(Kind::Warning, text);
  action_ = std::move(action);
  button_->setText(button);
  button_->show();
}

void Banner::paintEvent(QPaintEvent* /*event*/) {
  const char* tone = kind_ == Kind::Error ? "bad" : "doubtful";
  QPainter painter(this);
  painter.fillRect(rect(), session_.scene().theme().tint(tone));
  painter.fillRect(0, 0, 4, height(), session_.scene().theme().strong(tone));
}

}  // namespace twinlens
