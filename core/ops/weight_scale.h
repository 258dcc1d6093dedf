// Finds the scale of a weight that an operator takes as integer levels, by following data flow.
#pragma once

#include "core/graph/graph.h"
#include "core/ops/arguments.h"

namespace twinlens {

// The stored tensor that scales the result of `layer`, where `weight` holds unscaled levels: the
// first factor after the layer that has one element, or one for each output channel, and is not the
// scale of the layer's input. Returns `none` if there is no such factor.
ValueId find_weight_scale(const Graph& graph, const Readers& readers, NodeId layer,
                          const WeightOperand& weight);

}  // namespace twinlens
