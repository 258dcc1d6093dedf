// Joins lambdas into one visitor for std::visit.
#pragma once

namespace twinlens {

// Calls whichever of its functions fits the argument best.
template <typename... Functions>
struct Overloaded : Functions... {
  using Functions::operator()...;
};

}  // namespace twinlens
