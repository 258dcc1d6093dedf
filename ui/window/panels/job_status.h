// The progress display in the status bar.
#pragma once

#include <QTimer>
#include <QWidget>

#include "ui/session/background_jobs.h"

class QLabel;
class QProgressBar;

namespace twinlens {

// Shows the progress of whichever job is running, with a Cancel button, and hides when none is.
class JobStatus : public QWidget {
 public:
  // The widget handles the `cancel` command, and enables it while a job runs.
  JobStatus(BackgroundJobs& jobs, QAction* cancel);

 private:
  void follow();

  const BackgroundJobs& jobs_;
  QAction* cancel_;
  QLabel* stage_;
  QProgressBar* bar_;
  QTimer delay_;
};

}  // namespace twinlens
