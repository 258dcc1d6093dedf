// What the window shows before anything is open.
#pragma once

#include <QWidget>

#include "ui/session/workbench.h"

class QVBoxLayout;

namespace twinlens {

class Welcome : public QWidget {
  Q_OBJECT

 public:
  Welcome();

  void set_recent(const std::vector<Opening>& recent);

 signals:
  void open_wanted();
  void example_wanted();
  void chosen(const twinlens::Opening& opening);

 private:
  QVBoxLayout* recent_;
};

}  // namespace twinlens
