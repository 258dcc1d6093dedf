// Decides which of a fitter's proposals to try, in which order, and which to keep.
#pragma once

#include "core/engine/repair_trials.h"
#include "core/fitting/fitter.h"

namespace twinlens {

// A repair, with the plan behind each point of its curve.
struct RepairProgress {
  Repair repair;
  std::vector<Plan> plans;
};

// What a search works with.
struct RepairSearchSetup {
  Fitter& fitter;
  Fitter::Basis basis;
  RepairTrials& trials;
  const Structure& structure;  // The candidate's, for its names.
  std::vector<RepairKind> kinds;
  std::function<void(const Repair&)> stepped;
};

// Adds steps to `so_far`, whose repair holds the targets. The kinds that cost next to nothing are
// all tried. More bits and float are then spent only until the target is reached.
void search_repair(const RepairSearchSetup& setup, RepairProgress& so_far);

}  // namespace twinlens
