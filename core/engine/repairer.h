// Repairs one candidate of a study: searches for a better file, writes it and checks it.
#pragma once

#include <set>

#include "core/engine/study.h"

namespace twinlens {

// What a repair may do, and what it is to reach.
struct RepairOptions {
  // Its samples, candidate, objective, targets, threads and interruption count. Its `sweep_limit`
  // is the most samples to choose by; twice as many are fitted to.
  RunOptions run;
  std::optional<std::uint64_t> max_bytes;  // Of the weights.
  std::set<RepairKind> kinds;              // Empty for all.
};

// One thread at a time may use it. Every function throws Error, with a message for the user, or
// Cancelled.
class Repairer {
 public:
  // Splits the samples, and compares the candidate with the reference on those of the check.
  Repairer(const Study& study, RepairOptions options, const Progress& progress);
  ~Repairer();
  Repairer(const Repairer&) = delete;
  Repairer& operator=(const Repairer&) = delete;

  // Searches, and shows `stepped` the repair at the start and after each step. After an
  // interruption or a cancellation, the steps so far can still be saved.
  void search(const Progress& progress, const std::function<void(const Repair&)>& stepped = {});

  // The steps so far.
  const Repair& repair() const;

  // Writes the model as it is after so many steps, reads the file back and measures it. Returns the
  // candidate's report on the samples of the check, with the repair.
  Report save(std::size_t steps, const std::filesystem::path& path, const Progress& progress);

  // Throws what `save` would throw about this path.
  static void check_output(const Study& study, std::size_t candidate,
                           const std::filesystem::path& path);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace twinlens
