// Compares a pair's biases, statistics and other constants in full.
#pragma once

#include <vector>

#include "core/match/match.h"
#include "core/results/difference.h"
#include "core/runtime/interpreter.h"

namespace twinlens {

// The constants of the pair's operators and quantizers that differ, by any amount. With
// `with_main`, the main weight counts as one.
std::vector<ConstantsDiffer> differing_constants(const SubgraphPair& pair, const Models& models,
                                                 const Sides<Interpreter*>& interpreters,
                                                 bool with_main);

// The indices of the outputs that no operator computes, such as returned buffers, and that differ.
std::vector<std::size_t> differing_outputs(const Models& models,
                                           const Sides<Interpreter*>& interpreters);

}  // namespace twinlens
