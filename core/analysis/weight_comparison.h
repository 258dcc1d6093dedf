// Compares the weights of a pair in full.
#pragma once

#include "core/analysis/lockstep.h"
#include "core/match/match.h"
#include "core/runtime/interpreter.h"

namespace twinlens {

// One side's main weight as it acts on the layer's input: dequantized, with the output channels
// first, and with any batch norm or factor folded in that the other side has folded. Undefined
// where it cannot be known.
at::Tensor effective_weight(const SubgraphPair& pair, Side side, const PreparedModel& model,
                            Interpreter& interpreter);

// The output channels of the pair's weight that belong to this layer of the candidate: all of them,
// unless it is one of `SubgraphPair::joined_layers`.
at::Tensor share_of(const at::Tensor& weight, const SubgraphPair& pair, NodeId layer,
                    const PreparedModel& candidate);

// The reference's bias as the candidate's layer would take it: with any batch norm folded in that
// the candidate has folded. Undefined where it cannot be known.
at::Tensor effective_bias(const SubgraphPair& pair, const PreparedModel& reference,
                          Interpreter& interpreter);

// The factors by which that side scales the layer's inputs, shaped to broadcast over `weight`.
// Undefined if the side has no such scaling.
at::Tensor input_gains(const SubgraphPair& pair, Side side, const PreparedModel& model,
                       Interpreter& interpreter, const at::Tensor& weight);

// Compares the pair's effective weights, and its biases and other constants. A weight that cannot
// be decoded gets a measurement with a problem.
WeightComparison compare_weights(const SubgraphPair& pair, const Models& models,
                                 const Sides<Interpreter*>& interpreters);

// The figures of the candidate's quantizer of this pair's weight or bias. The file no longer holds
// what went into the quantizer, so the reference's weight or bias stands for that.
QuantizerFigures measure_weight_quantizer(const Quantizer& quantizer, const SubgraphPair& pair,
                                          const Models& models,
                                          const Sides<Interpreter*>& interpreters);

}  // namespace twinlens
