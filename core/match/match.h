// Two prepared graphs in, pairs of subgraphs out. It always gives an answer: what has no
// counterpart is listed as unmatched.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/ops/prepared_model.h"

namespace twinlens {

using Models = Sides<const PreparedModel*>;

enum class Evidence : std::uint8_t { Input, Weights, Neighbours, Name };

struct SubgraphPair {
  Evidence evidence = Evidence::Neighbours;
  // The operators side by side, the main one first. A folded batch norm has `none` opposite it.
  std::vector<Sides<NodeId>> operators;
  Sides<std::vector<NodeId>> nodes;     // The operators and their quantizers, in order.
  std::vector<Sides<ValueId>> results;  // Where both sides hold the same quantity.
  std::optional<Side> unfolded_side;    // The side that still has the batch norm.
};

struct Matching {
  std::vector<SubgraphPair> pairs;  // In the reference's order.
  Sides<std::vector<NodeId>> unmatched;
};

Matching match(const PreparedModel& reference, const PreparedModel& candidate);

}  // namespace twinlens
