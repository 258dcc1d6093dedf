// What to run a study on, and how much to measure.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/results/report.h"

namespace twinlens {

// How much a run measures. Each depth includes those listed before it.
enum class Depth : std::uint8_t {
  Accumulated,  // The error that arrives at each pair.
  Local,        // The error that each pair makes itself.
  Quantizers,   // Each quantizer's clipping, levels and channels.
  Findings,     // The findings, from the few quantizers that a screen suspects.
  Sensitivity,  // The outputs with each quantizer bypassed.
  Isolation,    // The outputs with each quantizer as the only active one.
};

// Whether a run of this depth measures what `part` adds.
bool includes(Depth depth, Depth part);

// One of the shares into which a run's samples are dealt in turn, counted from 0.
struct Shard {
  std::size_t index = 0;
  std::size_t count = 1;
};

// The choices for one run.
struct RunOptions {
  SampleSource samples;
  Depth depth = Depth::Accumulated;
  std::vector<std::string> modules;  // The modules whose local error is measured as a whole.
  Objective objective;               // What sensitivity, findings and the recipe go by.
  std::optional<double> target_db;   // With a target, the run searches for a recipe.
  // Another target: the most by which the objective's metric may be worse than the reference's.
  std::optional<double> target_drop;
  std::optional<std::size_t> example;  // The only example to run. No metric is measured then.
  std::size_t sweep_limit = 0;         // The most samples for sensitivity and recipes; 0 for all.
  std::vector<Change> changes;         // The what-if.
  // The only candidate that the what-if, sensitivity and the recipe are for; `none` for all.
  std::size_t candidate = none;
  std::size_t threads = 0;  // 0 for one on each core.
  // Is given the report so far, now and then during sensitivity and recipes.
  std::function<void(const Report&)> interim;
  // Is asked between samples, from any thread. Once it says yes, the run returns what is finished,
  // marked as partial.
  std::function<bool()> is_interrupted;

  // Whether the run searches for a recipe.
  bool has_target() const { return target_db || target_drop; }
};

}  // namespace twinlens
