// Decides which outputs of two models are compared with each other.
#pragma once

#include "core/graph/graph.h"

namespace twinlens {

// Puts the candidate's outputs in the reference's order. Outputs that have the same name on both
// sides come to the same index, if the candidate has that many outputs. The others keep their
// order.
void align_outputs(const Graph& reference, Graph& candidate);

// Whether the outputs at this index of two aligned graphs are counterparts: they have one name, or
// the models return equally many.
bool outputs_correspond(const Graph& reference, const Graph& candidate, std::size_t index);

}  // namespace twinlens
