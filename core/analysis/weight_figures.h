// Compares the weights of a pair.
#pragma once

#include "core/analysis/figures.h"
#include "core/match/match.h"
#include "core/runtime/interpreter.h"

namespace twinlens {

// With the output channels first, and with all that the other side has folded or moved into its
// own. Undefined where it cannot be known.
at::Tensor effective_weight(const SubgraphPair& pair, Side side, const PreparedModel& model,
                            Interpreter& interpreter);

// What a side's scaler, if the pair has one there, multiplies each input by; shaped for `weight`.
at::Tensor input_gains(const SubgraphPair& pair, Side side, const PreparedModel& model,
                       Interpreter& interpreter, const at::Tensor& weight);

// Fills in `weight` and `differing`.
PairFigures compare_weights(const SubgraphPair& pair, const Models& models,
                            const Sides<Interpreter*>& interpreters);

// For the candidate's quantizer of this pair's weight. The reference's weight stands for its input.
QuantizerFigures measure_weight_quantizer(const Quantizer& quantizer, const SubgraphPair& pair,
                                          const Models& models,
                                          const Sides<Interpreter*>& interpreters);

}  // namespace twinlens
