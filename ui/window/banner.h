// A message above the graphs, which blocks nothing and stays until it is dismissed.
#pragma once

#include <QFrame>
#include <functional>

#include "ui/session/session.h"

class QLabel;
class QPushButton;

namespace twinlens {

class Banner : public QFrame {
 public:
  enum class Kind : std::uint8_t { Error, Warning };

  explicit Banner(const Session& session);

  void tell(Kind kind, const QString& text);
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
