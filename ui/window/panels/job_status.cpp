#include "ui/window/panels/job_status.h"

#include <QAction>
#include <QBoxLayout>
#include <QLabel>
#include <QProgressBar>
#include <QToolButton>

namespace twinlens {
namespace {

constexpr int steps = 1000;
constexpr int milliseconds_before_showing = 120;  // A quicker job would only flicker.

}  // namespace

JobStatus::JobStatus(BackgroundJobs& jobs, QAction* cancel)
    : jobs_(jobs), cancel_(cancel), stage_(new QLabel), bar_(new QProgressBar) {
  stage_->setTextFormat(Qt::PlainText);
  bar_->setAccessibleName("Progress");
  bar_->setTextVisible(false);
  bar_->setFixedSize(160, 12);
  auto* button = new QToolButton;
  button->setDefaultAction(cancel);
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins({});
  row->addWidget(stage_);
  row->addWidget(bar_);
  row->addWidget(button);

  delay_.setSingleShot(true);
  delay_.setInterval(milliseconds_before_showing);
  connect(&delay_, &QTimer::timeout, this, &JobStatus::show);
  for (const JobRunner* runner : jobs.all()) {
    connect(runner, &JobRunner::busy_changed, this, &JobStatus::follow);
    connect(runner, &JobRunner::progressed, this, [this](const QString& stage, double fraction) {
      stage_->setText(stage);
      bar_->setRange(0, fraction < 0 ? 0 : steps);
      bar_->setValue(static_cast<int>(fraction * steps));
    });
  }
  connect(cancel, &QAction::triggered, this, [&jobs] {
    jobs.cancel();
    emit jobs.announced("Cancelled");
  });
  follow();
}

void JobStatus::follow() {
  cancel_->setEnabled(jobs_.is_busy());
  if (!jobs_.is_busy()) {
    delay_.stop();
    hide();
  } else if (!delay_.isActive()) {
    delay_.start();
  }
}

}  // namespace twinlens
