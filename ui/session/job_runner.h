// Runs slow work off the UI thread.
#pragma once

#include <QObject>
#include <QThreadPool>
#include <functional>

#include "core/base/progress.h"

namespace twinlens {

// Runs jobs on one worker thread, one after another. Only the newest job counts: starting a job
// asks the previous job to stop, and drops its result.
class JobRunner : public QObject {
  Q_OBJECT

 public:
  // What to do with a job's result. It is called on the UI thread.
  using Completion = std::function<void()>;
  // The work itself. It is called on the worker thread, and may throw.
  using Job = std::function<Completion(const Progress&)>;

  explicit JobRunner(QObject* parent);
  // Stops the running job, and waits for it.
  ~JobRunner() override;

  // Starts the job, in place of any job that is running.
  void start(Job job);
  // Asks the running job to stop and drops its result, without waiting for the job.
  void cancel();
  // Lets a job hand a partial result to the UI thread, and go on working.
  void post_interim(const Progress& progress, Completion completion) {
    post(progress.stop, std::move(completion));
  }
  // Blocks until the worker thread is idle. The job's completion may still be in the event queue.
  void wait() { pool_.waitForDone(); }
  // Whether a job has started and has neither completed nor been cancelled.
  bool is_busy() const { return busy_; }

 signals:
  // A job has started, completed or been cancelled.
  void busy_changed();
  // The job has reported its stage. `fraction` is from 0 to 1, or negative if unknown.
  void progressed(const QString& stage, double fraction);
  // The job has thrown. The message is written for the user.
  void failed(const QString& message);

 private:
  void post(const std::stop_token& stop, Completion completion);
  Completion attempt(const Job& job, const std::stop_token& stop);

  QThreadPool pool_;
  std::stop_source stop_;
  bool busy_ = false;
};

// Destroys the value on another thread, since freeing a large report would stall the window.
template <typename Value>
void free_in_background(Value value) {
  QThreadPool::globalInstance()->start([kept = std::move(value)] {});
}

}  // namespace twinlens
