// Joins lambdas into one visitor for std::visit.
#pragma once

namespace twinlens {

// Calls whichever of its functions fits the argument best.
template <typename... Functions>
struct Overloaded : Functions... {  // NOLINT(misc-multiple-inheritance): that is its purpose.
  using Functions::operator()...;
};

}  // namespace twinlens
