#include "core/engine/sample_schedule.h"

#include <algorithm>
#include <utility>

namespace twinlens {
namespace {

// How many of its samples a worker may be ahead of the slowest worker.
constexpr std::size_t longest_lead = 8;

}  // namespace

SampleSchedule::SampleSchedule(std::size_t samples, std::size_t workers,
                               std::function<bool()> is_interrupted)
    : is_interrupted_(std::move(is_interrupted)), positions_(workers), end_(samples) {}

bool SampleSchedule::may_start(std::size_t index) {
  std::unique_lock lock(mutex_);
  positions_[index % positions_.size()] = index;
  advanced_.notify_all();
  advanced_.wait(lock, [&] {
    return index >= end_ ||
           index < std::ranges::min(positions_) + (longest_lead * positions_.size());
  });
  if (is_interrupted_ && is_interrupted_()) {
    end_ = std::min(end_, std::max<std::size_t>(started_, 1));
    advanced_.notify_all();
  }
  if (index >= end_) return false;
  started_ = std::max(started_, index + 1);
  return true;
}

void SampleSchedule::abandon() {
  const std::scoped_lock lock(mutex_);
  end_ = 0;
  advanced_.notify_all();
}

}  // namespace twinlens
