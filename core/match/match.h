// Matches two models' graphs into pairs of subgraphs. Matching never fails: a node that has no
// counterpart is listed as unmatched.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>
#include "core/graph/match_evidence.h"
#include "core/ops/prepared_model.h"
#include "core/ops/registry.h"

namespace twinlens {

// The reference and one candidate.
using Models = Sides<const PreparedModel*>;

// A subgraph of the reference, and the subgraph of the candidate that does the same work.
struct SubgraphPair {
  // A tensor that the pair takes from outside.
  struct Entry {
    ValueId reference = none;  // The tensor in the reference.
    ValueId candidate = none;  // The tensor in the candidate, before the pair's own quantizers.
    NodeId reader = none;      // The candidate's first node in the pair that reads the tensor.
  };

  MatchEvidence evidence = MatchEvidence::Neighbours;  // Why the main operators were matched.
  Metatype metatype = Metatype::Unknown;               // Of the reference's main operator.
  // The operators side by side, the main ones first. An operator that only one side needs has
  // `none` opposite it.
  std::vector<Sides<NodeId>> operators;
  Sides<NodeId> last_operators{};       // The operator of each side that gives the results.
  Sides<std::vector<NodeId>> nodes;     // The operators and their quantizers, in running order.
  std::vector<Sides<ValueId>> results;  // The values to compare, after their quantizers.
  // Absent where the two sides' inputs do not correspond one to one.
  std::optional<std::vector<Entry>> entries;
  // Where one side has folded a batch norm into its weight: the side that still has the batch norm.
  std::optional<Side> unfolded_side;
  // The multiplication by a constant after a convolution, where the other side has folded it.
  Sides<NodeId> unfolded_factors{none, none};
  bool is_regrouped = false;  // The two sides split the same work into operators differently.
  bool is_rewired = false;    // The two sides take their inputs from different pairs.
  // The reference's operators that are matched with a different operator, because both come from a
  // call of the same PyTorch function.
  std::vector<NodeId> respelled_operators;
  // One side's kernel applies a fused operator, such as a ReLU, that the other side does not have.
  bool lacks_fused_step = false;
  // Where a factor was moved between this layer's weight and its input: the operator on each side
  // that multiplies the input, or `none`. See `PreparedModel::scalers`.
  Sides<NodeId> scalers{none, none};
  // The pair is such a scaler, or lies between one and its layer. Its two results differ by the
  // moved factor, so `results` is empty.
  bool is_rescaled = false;
  // One side's last operator does more than the other's, so `results` is empty.
  bool ends_differ = false;
  // The layers whose weights are joined, in this order, to make the pair's weight: the query, key
  // and value projections of a fused attention. Empty where the main operator has the only weight.
  Sides<std::vector<NodeId>> joined_layers;
  // The slices that stand for the other side's split, in the order of its results.
  Sides<std::vector<NodeId>> slices;
  // The reference's ReLU or clamp that the candidate leaves to the range of the pair's last
  // quantizer; otherwise `none`.
  NodeId activation_in_range = none;
};

// The answer of `match`. Each input, operator and quantizer node is in one pair, or unmatched.
struct Matching {
  std::vector<SubgraphPair> pairs;  // In the reference's order.
  Sides<std::vector<NodeId>> unmatched;
  // The positions of the outputs that the two models take from different pairs, or that one lacks.
  std::vector<std::size_t> rewired_outputs;
  // The buffers and inputs that one model updates, and the other does not, or updates from another
  // pair.
  std::vector<std::string> rewired_state;
  bool unrelated = false;  // The models share no weight, and less than half of their operators.
  // The files spell their work differently throughout, as an ONNX export and its source do.
  bool is_respelled = false;

  // For each of the candidate's `count` nodes, the index of its pair, or `none`.
  std::vector<std::size_t> candidate_pairs(std::size_t count) const {
    std::vector<std::size_t> pair_of(count, none);
    for (std::size_t at = 0; at < pairs.size(); ++at) {
      for (const NodeId id : pairs[at].nodes[Candidate]) pair_of[id] = at;
    }
    return pair_of;
  }
};

// The user's decision that two operators are a pair or, with `none` on one side, that the operator
// on the other side is in no pair.
using UserPairing = Sides<NodeId>;

// Matches by the user's pairings, then inputs, then weights, then neighbours and names, and groups
// the matches by `fusions`. Where two of the user's pairings name one node, the later one holds.
Matching match(const PreparedModel& reference, const PreparedModel& candidate,
               const std::vector<Fusion>& fusions = built_in_fusions(),
               const std::vector<UserPairing>& pairings = {});

}  // namespace twinlens
