// The progress of whichever job is running, and its Cancel button.
#pragma once

#include <QTimer>
#include <QWidget>

#include "ui/session/workbench.h"

class QLabel;
class QProgressBar;

namespace twinlens {

class JobStatus : public QWidget {
 public:
  JobStatus(Session& session, Workbench& workbench, QAction* cancel);

  bool is_busy() const;

 private:
  void follow();

  std::vector<const JobLane*> lanes_;
  QAction* cancel_;
  QLabel* stage_;
  QProgressBar* bar_;
  QTimer delay_;
};

}  // namespace twinlens
