// Decides which samples the workers of a run may start.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <vector>

namespace twinlens {

// Of N workers, worker K runs the samples K, K + N, K + 2N and so on. After an interruption they
// finish every sample before the latest that was started, so the run's figures are those of the
// first samples, with no gap. To make that quick, no worker gets far ahead of the slowest.
class SampleSchedule {
 public:
  // `is_interrupted` is asked before each sample, and may be empty.
  SampleSchedule(std::size_t samples, std::size_t workers, std::function<bool()> is_interrupted);

  // Whether the worker whose next sample is `index` runs it, or stops. May wait for other workers.
  bool may_start(std::size_t index);
  // Stops every worker before its next sample. Call it when one fails.
  void abandon();
  // How many samples were run, once all workers have stopped. Only `abandon` can make it 0.
  std::size_t size() const { return end_; }

 private:
  std::function<bool()> is_interrupted_;
  std::mutex mutex_;
  std::condition_variable advanced_;
  std::vector<std::size_t> positions_;  // The sample that each worker has reached.
  std::size_t started_ = 0;             // One past the latest sample that was started.
  std::size_t end_;                     // One past the last sample to run.
};

}  // namespace twinlens
