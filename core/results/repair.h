// What a repair did to a candidate, and how the written file measures.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/results/diagnosis.h"
#include "core/results/metrics.h"

namespace twinlens {

// The ways of changing a quantized file. docs/repair.md describes each.
enum class RepairKind : std::uint8_t {
  Ranges,
  PerChannel,
  Split,
  Smoothing,
  Rounding,
  Bias,
  Bits,
  Float,
};

// What a repair aims for if it has no target. From here on, the verdict calls a candidate close.
inline constexpr double usual_repair_aim_db = 30;

// Changes of one kind that were accepted together.
struct RepairStep {
  RepairKind kind = RepairKind::Ranges;
  std::vector<std::string> nodes;   // The candidate's quantize nodes and layers, by name.
  std::vector<std::string> places;  // The same, named after their layers.
  double gain_db = 0;               // By how much the objective's noise, or KL divergence, fell.
  std::int64_t bytes = 0;           // What it adds to the weights.
};

// The candidate and the written file, on samples that no step was fitted to or chosen by.
struct RepairCheck {
  std::size_t samples = 0;
  Sqnr before;  // Of the worst output or part.
  Sqnr after;
  std::vector<Metric> metrics_before;
  std::vector<Metric> metrics_after;
};

// Why a kind that was allowed was not used, at all or in one step.
struct UnusedKind {
  RepairKind kind = RepairKind::Ranges;
  std::string reason;
};

// A search for a better file, so far or finished.
struct Repair {
  std::vector<RepairStep> steps;
  // The candidate, and then the model after each step, on the samples that chose the steps.
  std::vector<Recipe::Point> curve;
  std::optional<double> target_db;
  std::optional<RecipeMetric> metric;
  std::optional<std::uint64_t> max_bytes;
  std::size_t fitting_samples = 0;
  std::size_t choosing_samples = 0;
  std::vector<UnusedKind> unused_kinds;  // This file has no place for them.
  std::vector<UnusedKind> failed_steps;  // Each kind's first that could not be written or run.
  bool was_interrupted = false;

  // Once the file is written.
  std::string path;
  std::optional<RepairCheck> check;
  bool reached = false;  // The check meets every target that was given.
  // The steps made the model worse in the check, so the file is a copy of the candidate.
  bool was_undone = false;
};

}  // namespace twinlens
