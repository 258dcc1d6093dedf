// Recognises a quantizer that is written out in arithmetic, as torchao's fake quantizers and all
// decomposed ones are. It shows in data flow, whatever the names:
//
//   x -> scale -> round, shift and clamp, in any order -> scale back
//
// A cast to a float of 8 bits counts as rounding. Casts and reshapes may lie between the steps. A
// matrix product may take the levels in place of the last step.
#pragma once

#include "core/ops/quantizers.h"

namespace twinlens {

// A quantizer made of ordinary operators. Its nodes include those that compute only its scale.
struct SpelledQuantizer {
  Quantizer quantizer;
  // The sums and products that take the tensor as their second operand, as in `scale * levels`.
  std::vector<NodeId> reversed;
};

// The quantizer, of an activation or of a weight, whose rounding is done by this node, if any.
std::optional<SpelledQuantizer> spelled_quantizer_at(const Graph& graph, const Readers& readers,
                                                     const NumberOf& number_of, NodeId rounding);

}  // namespace twinlens
