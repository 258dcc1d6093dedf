// A change that may improve a candidate. Only a run of the changed file can say whether it does.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace twinlens {

struct ModelEdits;

// All changes to a candidate so far. It never changes, so going back is keeping a pointer.
using Plan = std::shared_ptr<const ModelEdits>;

struct Proposal {
  double gain = 0;  // The noise that it is estimated to remove. Only its rank means anything.
  std::int64_t bytes = 0;               // What it is estimated to add to the weights.
  std::vector<std::size_t> quantizers;  // The candidate's quantizers that it is for.
  Plan edits;                           // They replace a plan's edits at the same places.
};

}  // namespace twinlens
