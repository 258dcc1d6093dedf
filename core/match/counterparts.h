// Which joint of one graph is which of the other: one to one, before any fusion.
#pragma once

#include <vector>
#include "core/match/match.h"
#include "core/match/skeleton.h"

namespace twinlens {

class Counterparts {
 public:
  Counterparts(const Skeleton& reference, const Skeleton& candidate);

  const Skeleton& graph(Side side) const { return *graphs_[side]; }
  NodeId of(Side side, NodeId node) const { return entries_[side][node].other; }
  bool is_free(Side side, NodeId node) const { return !entries_[side][node].is_taken; }
  MatchEvidence evidence(NodeId reference) const { return entries_[Reference][reference].evidence; }
  // The joints after a matched one that do what its counterpart does by itself.
  const std::vector<NodeId>& trail(Side side, NodeId node) const {
    return entries_[side][node].trail;
  }
  bool is_in_trail(Side side, NodeId node) const { return entries_[side][node].is_in_trail; }
  bool lacks_fused_step(NodeId reference) const {
    return entries_[Reference][reference].lacks_fused_step;
  }

  // Also finds their trails: a fused activation, a separate bias, a reshaping of the result.
  void join(NodeId reference, NodeId candidate, MatchEvidence evidence);
  void keep_unmatched(Side side, NodeId node) { entries_[side][node].is_taken = true; }

 private:
  struct Entry {
    NodeId other = none;
    MatchEvidence evidence = MatchEvidence::Neighbours;
    std::vector<NodeId> trail;
    bool is_taken = false;
    bool is_in_trail = false;
    bool lacks_fused_step = false;
  };

  NodeId end_of(Side side, NodeId head) const;
  NodeId next_free(Side side, NodeId node, std::string_view canonical) const;
  void extend(Side side, NodeId head, NodeId next);
  bool absorb_fused(Side side, NodeId head);
  void absorb_bias(Side side, NodeId head);
  void absorb_reshaping(Side side, NodeId head);

  Sides<const Skeleton*> graphs_;
  Sides<std::vector<Entry>> entries_;
};

}  // namespace twinlens
