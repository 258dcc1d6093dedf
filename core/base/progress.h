// Progress reporting and cancellation for long jobs.
#pragma once

#include <exception>
#include <functional>
#include <stop_token>
#include <string>

namespace twinlens {

// Thrown to unwind a job that the user has cancelled. It is not reported as a failure.
class Cancelled : public std::exception {
 public:
  const char* what() const noexcept override { return "cancelled"; }
};

// A job's link to its caller. A default-constructed Progress reports nowhere and never cancels.
struct Progress {
  std::stop_token stop;  // The caller requests cancellation through this token.
  // Receives each progress update, on the job's thread. `fraction` runs from 0 to 1, and is
  // negative if the job cannot tell how far it is.
  std::function<void(const std::string& stage, double fraction)> listener;

  // Throws Cancelled if the caller has requested cancellation.
  void check() const {
    if (stop.stop_requested()) throw Cancelled();
  }

  // Checks for cancellation, then tells the listener the job's current stage.
  void report(const std::string& stage, double fraction = -1) const {
    check();
    if (listener) listener(stage, fraction);
  }
};

}  // namespace twinlens
