// Searches for a small, cheap set of layers to leave in float.
#pragma once

#include <functional>
#include "core/report/diagnosis.h"
#include "core/report/intervention.h"

namespace twinlens {

struct FloatLayer {
  std::string module;
  std::set<std::size_t> pairs;  // One for each call.
  std::uint64_t extra_bytes = 0;
};

// The first output under `base` and each variant on top of it.
using MeasureVariants = std::function<std::vector<std::optional<Sqnr>>(
    const Intervention& base, const std::vector<Intervention>& variants)>;

// Greedy, by noise removed for each byte. Noise adds up only roughly, so each step is run, the
// gains are measured again after a few, and at the end each layer is dropped that is not needed.
Recipe search_recipe(const std::vector<FloatLayer>& layers, Recipe::Point start, double target_db,
                     const MeasureVariants& measure);

}  // namespace twinlens
