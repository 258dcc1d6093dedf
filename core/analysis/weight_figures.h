// Compares the weights of a pair.
#pragma once

#include "core/analysis/lockstep.h"
#include "core/runtime/interpreter.h"

namespace twinlens {

// Fills in `weight`, from the effective weights of the pair's main operator, and
// `constants_differ`.
PairFigures compare_weights(const SubgraphPair& pair, const Models& models,
                            const Sides<Interpreter*>& interpreters);

}  // namespace twinlens
