// Which operator of one graph is which of the other: one to one, before any fusion.
#pragma once

#include <vector>

#include "core/match/match.h"
#include "core/match/skeleton.h"

namespace twinlens {

class Counterparts {
 public:
  Counterparts(const Skeleton& reference, const Skeleton& candidate)
      : graphs_{&reference, &candidate},
        other_{std::vector(reference.joints.size(), none),
               std::vector(candidate.joints.size(), none)},
        evidence_(reference.joints.size()) {}

  const Skeleton& graph(Side side) const { return *graphs_[side]; }
  NodeId of(Side side, NodeId node) const { return other_[side][node]; }
  bool is_free(Side side, NodeId node) const { return of(side, node) == none; }
  Evidence evidence(NodeId reference) const { return evidence_[reference]; }

  void join(NodeId reference, NodeId candidate, Evidence evidence) {
    other_[Reference][reference] = candidate;
    other_[Candidate][candidate] = reference;
    evidence_[reference] = evidence;
  }

 private:
  Sides<const Skeleton*> graphs_;
  Sides<std::vector<NodeId>> other_;
  std::vector<Evidence> evidence_;
};

}  // namespace twinlens
