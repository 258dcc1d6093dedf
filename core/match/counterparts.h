// The matcher's working state: which match node of one graph is which of the other, one to one.
#pragma once

#include <vector>
#include "core/match/match.h"
#include "core/match/match_graph.h"

namespace twinlens {

// Each match node is free, matched, absorbed by a matched node, or kept unmatched by the user.
class Counterparts {
 public:
  // Every node starts free. Both graphs must outlive this object.
  Counterparts(const MatchGraph& reference, const MatchGraph& candidate, bool is_respelled);

  // As `Matching::is_respelled`.
  bool is_respelled() const { return is_respelled_; }

  const MatchGraph& graph(Side side) const { return *graphs_[side]; }
  // The node's counterpart on the other side, or `none`.
  NodeId of(Side side, NodeId node) const { return states_[side][node].other; }
  // Whether the node can still be matched.
  bool is_free(Side side, NodeId node) const { return !states_[side][node].is_taken; }
  // Why a node of the reference was matched.
  MatchEvidence evidence(NodeId reference) const { return states_[Reference][reference].evidence; }
  // The nodes after a matched node whose work its counterpart does by itself, such as the ReLU
  // after a convolution that is matched with `quantized::conv2d_relu`.
  const std::vector<NodeId>& absorbed(Side side, NodeId node) const {
    return states_[side][node].absorbed;
  }
  // Whether the node is among some matched node's `absorbed` nodes.
  bool is_absorbed(Side side, NodeId node) const { return states_[side][node].is_absorbed; }
  // Whether one kernel of this match applies a fused operator that the other side does not have.
  bool lacks_fused_step(NodeId reference) const {
    return states_[Reference][reference].lacks_fused_step;
  }

  // The absorbed ReLU or clamp whose work the counterpart's quantizer does, or `none`.
  NodeId activation_in_range(Side side, NodeId node) const {
    return states_[side][node].activation_in_range;
  }

  // Matches two nodes. Each absorbs the activation, bias or reshape after it that its counterpart
  // applies by itself.
  void join(NodeId reference, NodeId candidate, MatchEvidence evidence);
  // Takes a node out of automatic matching. `join` can still match it.
  void keep_unmatched(Side side, NodeId node) { states_[side][node].is_taken = true; }

 private:
  struct State {
    NodeId other = none;
    MatchEvidence evidence = MatchEvidence::Neighbours;
    std::vector<NodeId> absorbed;
    bool is_taken = false;
    bool is_absorbed = false;
    bool lacks_fused_step = false;
    NodeId activation_in_range = none;
  };

  // The last node that `head` has absorbed, or else `head`.
  NodeId last_of(Side side, NodeId head) const;
  // The sole reader of `node`, if it is free, is that operator, and otherwise reads only constants.
  NodeId free_reader(Side side, NodeId node, std::string_view canonical) const;
  void absorb(Side side, NodeId head, NodeId next);
  // Returns false if the counterpart is a fused kernel whose extra operator this side lacks.
  bool absorb_fused(Side side, NodeId head);
  // The free batch norm that could be folded into `head`, or `none`.
  NodeId foldable_norm(Side side, NodeId head) const;
  void absorb_factor(Side side, NodeId head);
  void absorb_scale_and_shift(Side side, NodeId head);
  void absorb_activation_in_range(Side side, NodeId head);
  void absorb_bias(Side side, NodeId head);
  void absorb_reshaping(Side side, NodeId head);

  Sides<const MatchGraph*> graphs_;
  bool is_respelled_;
  Sides<std::vector<State>> states_;
};

}  // namespace twinlens
