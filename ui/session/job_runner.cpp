#include "ui/session/job_runner.h"

#include <QElapsedTimer>

#include "core/base/error.h"
#include "ui/paint/text.h"

namespace twinlens {
namespace {

constexpr int milliseconds_between_reports = 50;

}  // namespace

JobRunner::JobRunner(QObject* parent) : QObject(parent) {
  pool_.setMaxThreadCount(1);
  pool_.setExpiryTimeout(-1);  // LibTorch keeps a team of threads for each thread that calls it.
}

JobRunner::~JobRunner() {
  stop_.request_stop();
  pool_.waitForDone();
}

void JobRunner::post(const std::stop_token& stop, Completion completion) {
  if (stop.stop_requested()) return;
  const auto unless_stale = [stop, completion = std::move(completion)] {
    if (!stop.stop_requested()) completion();
  };
  QMetaObject::invokeMethod(this, unless_stale, Qt::QueuedConnection);
}

JobRunner::Completion JobRunner::attempt(const Job& job, const std::stop_token& stop) {
  QElapsedTimer since_report;
  std::string last_stage;
  const auto listener = [&](const std::string& stage, double fraction) {
    const bool is_news = fraction < 0 && stage != last_stage;
    if (!is_news && since_report.isValid() &&
        !since_report.hasExpired(milliseconds_between_reports)) {
      return;
    }
    since_report.start();
    last_stage = stage;
    post(stop, [this, text = plain(stage), fraction] { emit progressed(text, fraction); });
  };
  try {
    const Progress progress{stop, listener};
    progress.check();
    return job(progress);
  } catch (const std::exception& problem) {
    // A cancelled job also ends here, but `post` then drops this completion.
    return [this, message = plain(explain(problem), true)] { emit failed(message); };
  }
}

void JobRunner::start(Job job) {
  stop_.request_stop();
  stop_ = {};
  pool_.start([this, job = std::move(job), stop = stop_.get_token()] {
    post(stop, [this, completion = attempt(job, stop)] {
      busy_ = false;
      if (completion) completion();
      emit busy_changed();
    });
  });
  busy_ = true;
  emit busy_changed();
}

void JobRunner::cancel() {
  stop_.request_stop();
  if (std::exchange(busy_, false)) emit busy_changed();
}

}  // namespace twinlens
