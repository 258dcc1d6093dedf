// Work that the two graphs need apart from each other is done at the same time.
#pragma once

#include <functional>
#include <future>
#include "core/base/index.h"

namespace twinlens {

template <typename Work>
Sides<std::invoke_result_t<Work, Side>> on_both_sides(const Work& work) {
  auto theirs = std::async(std::launch::async, std::cref(work), Candidate);
  return {work(Reference), theirs.get()};
}

}  // namespace twinlens
