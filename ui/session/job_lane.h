// Runs jobs off the UI thread, one after another. A new job makes the one before it stale: that one
// is asked to stop, and its result is dropped.
#pragma once

#include <QObject>
#include <QThreadPool>
#include <functional>

#include "core/base/progress.h"

namespace twinlens {

class JobLane : public QObject {
  Q_OBJECT

 public:
  // A job works on the lane's thread, and returns what to do with its result on the UI thread.
  using Delivery = std::function<void()>;
  using Job = std::function<Delivery(const Progress&)>;

  explicit JobLane(QObject* parent);
  ~JobLane() override;

  void start(Job job);
  void cancel();
  // For a job to call on its own thread, with a result that is not its last.
  void deliver_early(const Progress& progress, Delivery delivery) {
    post(progress.stop, std::move(delivery));
  }
  // Blocks until the job has done its work.
  void finish() { pool_.waitForDone(); }
  bool is_busy() const { return busy_; }

 signals:
  void busy_changed();
  void progressed(const QString& stage, double fraction);
  void failed(const QString& message);

 private:
  void post(const std::stop_token& stop, Delivery delivery);
  Delivery attempt(const Job& job, const std::stop_token& stop);

  QThreadPool pool_;
  std::stop_source stop_;
  bool busy_ = false;
};

// Freeing a large report takes long enough to be felt, so it happens on another thread.
template <typename Value>
void free_elsewhere(Value value) {
  QThreadPool::globalInstance()->start([kept = std::move(value)] {});
}

}  // namespace twinlens
