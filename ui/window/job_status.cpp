#include "ui/window/job_status.h"

#include <QAction>
#include <QBoxLayout>
#include <QLabel>
#include <QProgressBar>
#include <QToolButton>
#include <algorithm>

namespace twinlens {
namespace {

constexpr int steps = 1000;
constexpr int milliseconds_before_showing = 120;  // A quicker job would only flicker.

}  // namespace

JobStatus::JobStatus(Session& session, Workbench& workbench, QAction* cancel)
    : lanes_{&workbench.model_lane(), &workbench.export_lane(), &workbench.save_lane(),
             &session.layout_lane()},
      cancel_(cancel),
      stage_(new QLabel),
      bar_(new QProgressBar) {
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
  for (const JobLane* lane : lanes_) {
    connect(lane, &JobLane::busy_changed, this, &JobStatus::follow);
    connect(lane, &JobLane::progressed, this, [this](const QString& stage, double fraction) {
      stage_->setText(stage);
      bar_->setRange(0, fraction < 0 ? 0 : steps);
      bar_->setValue(static_cast<int>(fraction * steps));
    });
  }
  follow();
}

bool JobStatus::is_busy() const { return std::ranges::any_of(lanes_, &JobLane::is_busy); }

void JobStatus::follow() {
  cancel_->setEnabled(is_busy());
  if (!is_busy()) {
    delay_.stop();
    hide();
  } else if (!delay_.isActive()) {
    delay_.start();
  }
}

}  // namespace twinlens
