// A strip with a message, above the graphs.
#pragma once

#include <QFrame>
#include <functional>

#include "ui/session/session.h"

class QLabel;
class QPushButton;

namespace twinlens {

// Shows one message, with an optional button. It blocks nothing, and stays until it is dismissed.
class Banner : public QFrame {
 public:
  // Decides the banner's colour.
  enum class Kind : std::uint8_t { Error, Warning };

  // The banner starts hidden. The session supplies its theme.
  explicit Banner(const Session& session);

  // Shows plain text, in place of any earlier message.
  void tell(Kind kind, const QString& text);
  // Shows a warning with a button. Pressing the button hides the banner and calls `action`.
  void offer(const QString& text, const QString& button, std::function<void()> action);

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  const Session& session_;
  Kind kind_ = Kind::Warning;
  QLabel* text_;
  QPushButton* button_;
  std::function<void()> action_;
};

}  // namespace twinlens
