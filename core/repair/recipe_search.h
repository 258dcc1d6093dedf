// Searches for a small, cheap set of layers to leave in float or raise to 8 bits.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "core/results/change.h"
#include "core/results/diagnosis.h"

namespace twinlens {

// One thing that the search may do to a module: leave it in float, or raise its weight to 8 bits.
struct LayerStep {
  std::string module;
  std::set<std::size_t> pairs;    // One for each call of the module.
  std::uint64_t extra_bytes = 0;  // How much larger its weights get.
  std::set<std::size_t> raised;   // The quantizers that get 8 bits. With none, it is in float.
  std::optional<double> estimated_share;  // Of the noise, which the step removes.
};

// The changes that a recipe makes, which was found among these steps.
ChangeSet recipe_changes(const Recipe& recipe, const std::vector<LayerStep>& steps);

// Whether there are so many steps that measuring each would take much longer than a screen.
bool is_worth_ranking(const std::vector<LayerStep>& steps);

// Runs the candidate with `base` and each variant on top of it, and gives the figures of each as a
// point without a size. A variant that cannot be run has noise with no signal.
using MeasureVariants = std::function<std::vector<Recipe::Point>(
    const ChangeSet& base, const std::vector<ChangeSet>& variants)>;

// Takes steps by the noise that each removes per byte, until the target is reached, and then drops
// those that are not needed. With estimates, it finds by halving how many to take in their order.
// Without, it measures each step, and again after a few are taken, since noise adds up only
// roughly. `start` is the candidate as it is. Where it has a KL divergence, that is the noise.
Recipe search_recipe(const std::vector<LayerStep>& steps, const Recipe::Point& start,
                     double target_db, const MeasureVariants& measure,
                     const std::optional<RecipeMetric>& metric = {});

}  // namespace twinlens
