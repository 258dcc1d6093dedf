// Finds the layers among which a recipe chooses.
#pragma once

#include <vector>

#include "core/match/match.h"
#include "core/repair/recipe_search.h"

namespace twinlens {

// The modules whose weights the candidate rounds, or keeps in fewer bytes than the reference.
std::vector<FloatLayer> float_layers(const Models& models, const Matching& matching);

}  // namespace twinlens
