// Describes a matching, and later its figures, in the report's plain values.
#pragma once

#include "core/analysis/lockstep.h"
#include "core/engine/model_info.h"

namespace twinlens {

// All but `Comparison::model`. For a model alone, the candidate's description is null.
Comparison describe_pairs(const Matching& matching, const Models& models,
                          const Sides<const Described*>& described);

void add_weight_figures(Comparison& comparison, const Figures& figures, bool alone);
// Those too. `modules` names the figures' sections.
void add_figures(Comparison& comparison, Figures figures, const std::vector<std::string>& modules,
                 bool alone);

}  // namespace twinlens
