// Two prepared graphs in, pairs of subgraphs out. It always gives an answer: what has no
// counterpart is listed as unmatched.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>
#include "core/graph/match_evidence.h"
#include "core/ops/prepared_model.h"
#include "core/ops/registry.h"

namespace twinlens {

using Models = Sides<const PreparedModel*>;

struct SubgraphPair {
  // A tensor that the pair takes from outside.
  struct Entry {
    ValueId reference = none;
    // As the candidate's producer delivers it, and the first of the pair's nodes to read that.
    ValueId candidate = none;
    NodeId reader = none;
  };

  MatchEvidence evidence = MatchEvidence::Neighbours;
  Metatype metatype = Metatype::Unknown;
  // The operators side by side, the main one first; `none` opposite what only one side needs.
  std::vector<Sides<NodeId>> operators;
  Sides<NodeId> tails{};                      // The last operator of each side.
  Sides<std::vector<NodeId>> nodes;           // The operators and their quantizers, in order.
  std::vector<Sides<ValueId>> results;        // Where both sides hold the same quantity.
  std::optional<std::vector<Entry>> entries;  // Absent where the sides take different things.
  std::optional<Side> unfolded_side;          // The side that still has the batch norm.
  bool is_regrouped = false;  // One side does in several operators what the other does in one.
  bool is_rewired = false;    // Its inputs come from other places.
  // The reference's operators whose counterpart is another one, from a call of the same function.
  std::vector<NodeId> namesakes;
  bool lacks_fused_step = false;  // One side's kernel also applies what the other side does not.
  // Where a factor was moved between a layer's weight and its input: each side's scaler.
  Sides<NodeId> scalers{none, none};
  bool is_rescaled = false;  // It is such a scaler, so its two results differ by that factor.
};

struct Matching {
  std::vector<SubgraphPair> pairs;  // In the reference's order.
  Sides<std::vector<NodeId>> unmatched;
  std::vector<std::size_t> rewired_outputs;
  bool unrelated = false;  // No weight and less than half of the structure is shared.
};

// A user's word: two operators are a pair or, with `none` opposite, one is in no pair.
using Verdict = Sides<NodeId>;

// Where verdicts contradict each other, the later holds.
Matching match(const PreparedModel& reference, const PreparedModel& candidate,
               const std::vector<Fusion>& fusions = built_in_fusions(),
               const std::vector<Verdict>& verdicts = {});

}  // namespace twinlens
