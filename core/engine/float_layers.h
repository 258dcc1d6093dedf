// Finds the layers among which a recipe chooses.
#pragma once

#include <vector>

#include "core/match/match.h"
#include "core/repair/recipe_search.h"

namespace twinlens {

// The modules whose weights the candidate rounds, or keeps in fewer bytes than the reference.
std::vector<FloatLayer> float_layers(const Models& models, const Matching& matching);

// Fills in what a workflow needs besides the recipe's float modules: the operators that go into
// float with them, and the modules that stay quantized.
void describe_rest(Recipe& recipe, const std::vector<FloatLayer>& layers, const Models& models,
                   const Matching& matching);

}  // namespace twinlens
