// Chooses the number of threads for a stretch of work.
#pragma once

#include "core/runtime/library.h"

namespace twinlens {

// Sets how many threads LibTorch's kernels use, for as long as it lives. 0 leaves the number as it
// is.
class ThreadScope {
 public:
  explicit ThreadScope(std::size_t count) : before_(kernel_threads()) {
    use_kernel_threads(count == 0 ? before_ : count);
  }
  ~ThreadScope() { use_kernel_threads(before_); }
  ThreadScope(const ThreadScope&) = delete;
  ThreadScope& operator=(const ThreadScope&) = delete;

 private:
  std::size_t before_;
};

}  // namespace twinlens
