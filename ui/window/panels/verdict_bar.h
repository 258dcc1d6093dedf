// The answer, across the top of the window.
#pragma once

#include <QToolBar>

#include "core/text/verdict.h"
#include "ui/session/workspace.h"
#include "ui/window/panels/commands.h"

class QHBoxLayout;
class QLabel;
class QPushButton;
class QToolButton;

namespace twinlens {

// Shows the verdict on the candidate on screen, the figures that back it, and the next step as a
// button. It is a toolbar only because a toolbar spans the docks.
class VerdictBar : public QToolBar {
 public:
  VerdictBar(Workspace& workspace, const Commands& commands);

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  void show_verdict();
  void show_figures(const std::vector<KeyFigure>& figures);
  void show_next_step();

  Workspace& workspace_;
  const Commands& commands_;
  Verdict verdict_;
  std::size_t block_ = none;  // The block that the verdict points to.
  QLabel* headline_;
  QLabel* detail_;
  QToolButton* show_place_;
  QHBoxLayout* figures_;
  QPushButton* next_;
};

}  // namespace twinlens
