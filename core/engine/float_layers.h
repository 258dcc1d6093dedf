// Finds the layers among which a recipe chooses.
#pragma once

#include <vector>

#include <span>
#include "core/match/match.h"
#include "core/repair/recipe_search.h"
#include "core/results/structure.h"

namespace twinlens {

// The modules whose weights the candidate rounds, or keeps in fewer bytes than the reference. ONNX
// Runtime excludes nodes and not modules, so an ONNX candidate's layers are its quantized pairs.
std::vector<LayerStep> float_layers(const Models& models, const Matching& matching,
                                    const Structure& structure);

// Adds a step to 8 bits for each of these layers whose weight has fewer.
void add_raising_steps(std::vector<LayerStep>& steps, const Models& models,
                       const Matching& matching, const Structure& structure);

// Gives each step the shares of the noise that its quantizers are estimated to make.
void add_estimates(std::vector<LayerStep>& steps, std::span<const std::optional<double>> shares,
                   const Structure& structure);

// Fills in what a workflow needs besides the recipe's float modules: the operators that go into
// float with them, and the modules that stay quantized; for ONNX, the nodes to exclude.
void describe_rest(Recipe& recipe, const std::vector<LayerStep>& steps, const Models& models,
                   const Matching& matching, const Structure& structure);

}  // namespace twinlens
