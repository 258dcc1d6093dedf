// What the window shows before anything is open.
#pragma once

#include <QWidget>

#include "ui/session/open_request.h"
#include "ui/window/panels/commands.h"

namespace twinlens {

// Explains how to begin, and offers a target to drop files on, the Open command, the example and
// the most recent work.
class StartPage : public QWidget {
  Q_OBJECT

 public:
  StartPage(const Commands& commands, const std::vector<OpenRequest>& recent);

  // Lights up the drop target while files are dragged over the window.
  void set_dragging(bool is_dragging);

 signals:
  // The user has clicked an entry of the recent work.
  void chosen(const twinlens::OpenRequest& request);

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  QLayout* recent_buttons(const std::vector<OpenRequest>& recent);

  QWidget* target_;
  bool is_dragging_ = false;
};

}  // namespace twinlens
