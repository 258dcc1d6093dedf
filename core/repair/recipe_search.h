// Searches for a small, cheap set of layers to leave in float.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "core/results/change.h"
#include "core/results/diagnosis.h"

namespace twinlens {

// A module that the search may leave in float.
struct FloatLayer {
  std::string module;
  std::set<std::size_t> pairs;    // One for each call of the module.
  std::uint64_t extra_bytes = 0;  // How much larger its weights are in float.
};

// Runs the candidate with `base` and each variant on top of it, and gives the figures of each as a
// point without a size. A variant that cannot be run has noise with no signal.
using MeasureVariants = std::function<std::vector<Recipe::Point>(
    const ChangeSet& base, const std::vector<ChangeSet>& variants)>;

// Adds layers greedily, by the noise that each removes per byte, until the target is reached.
// Noise adds up only roughly, so every step is measured, the gains are measured again after a few
// steps, and at the end each layer that is not needed is dropped. `start` is the candidate as it
// is. Where it has a KL divergence, that counts as the noise.
Recipe search_recipe(const std::vector<FloatLayer>& layers, const Recipe::Point& start,
                     double target_db, const MeasureVariants& measure,
                     const std::optional<RecipeMetric>& metric = {});

}  // namespace twinlens
