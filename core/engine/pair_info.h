// Describes a matching in the results' plain values.
#pragma once

#include "core/analysis/lockstep.h"
#include "core/engine/model_info.h"
#include "core/results/structure.h"

namespace twinlens {

// The structure of one candidate, except for its `model`. For a model that is opened alone, the
// candidate's description is null.
Structure describe_pairs(const Matching& matching, const Models& models,
                         const Sides<const DescribedModel*>& described);

// Replaces what sampling the weights showed by the results of comparing them in full.
void add_weight_comparisons(Structure& structure, StoredComparison stored);

// Keeps only what applies to a tensor that is compared with nothing: its counts and its histogram.
void strip_figures(Measurement& measurement);

// For a simulation, in which every tensor has another type, so that saying so tells nothing.
void drop_type_differences(Structure& structure);

}  // namespace twinlens
