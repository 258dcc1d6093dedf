// Shares the cores out among workers that each take whole samples, which keeps the cores busier
// than splitting each operator does.
#pragma once

#include <functional>
#include <future>
#include <vector>

#include "core/engine/thread_scope.h"

namespace twinlens {

// Calls `work` with each index below `count` at the same time, and with 0 on this thread. If one
// fails or cannot start, `abandon` is called before the others are waited for.
inline void on_workers(
    std::size_t count, const std::function<void(std::size_t)>& work,
    const std::function<void()>& abandon = [] {}) {
  const std::size_t threads = kernel_threads() / count;
  const auto guarded = [&](const auto& step) {
    try {
      step();
    } catch (...) {
      abandon();
      throw;
    }
  };
  const auto run = [&](std::size_t index) {
    const ThreadScope scope(threads);
    guarded([&] { work(index); });
  };
  std::vector<std::future<void>> others;
  others.reserve(count);
  for (std::size_t at = 1; at < count; ++at) {
    guarded([&] { others.push_back(std::async(std::launch::async, run, at)); });
  }
  run(0);
  for (std::future<void>& other : others) other.get();
}

}  // namespace twinlens
