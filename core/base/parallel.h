// Runs work on two threads.
#pragma once

#include <functional>
#include <future>
#include "core/base/index.h"

namespace twinlens {

// Calls `work(Reference)` on this thread and `work(Candidate)` on another at the same time, and
// returns both results.
template <typename Work>
Sides<std::invoke_result_t<Work, Side>> on_both_sides(const Work& work) {
  auto theirs = std::async(std::launch::async, std::cref(work), Candidate);
  return {work(Reference), theirs.get()};
}

// Calls `work` for each index below `count`. Two threads take half of the indices each.
template <typename Work>
void for_each_index(std::size_t count, const Work& work) {
  on_both_sides([&](Side half) {
    const std::size_t end = half == Reference ? count / 2 : count;
    for (std::size_t at = half == Reference ? 0 : count / 2; at < end; ++at) work(at);
    return end;
  });
}

}  // namespace twinlens
