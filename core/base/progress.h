// How a long job says where it is, and learns that it should stop.
#pragma once

#include <exception>
#include <functional>
#include <stop_token>
#include <string>

namespace twinlens {

// Not a failure: the user asked for it.
class Cancelled : public std::exception {
 public:
  const char* what() const noexcept override { return "cancelled"; }
};

struct Progress {
  std::stop_token stop;
  // Called on the job's thread. `fraction` runs from 0 to 1, and is negative where unknown.
  std::function<void(const std::string& stage, double fraction)> listener;

  void check() const {
    if (stop.stop_requested()) throw Cancelled();
  }

  void report(const std::string& stage, double fraction = -1) const {
    check();
    if (listener) listener(stage, fraction);
  }
};

}  // namespace twinlens
