#include "core/match/fusions.h"

#include <algorithm>
#include "core/match/by_weights.h"

namespace twinlens {
namespace {

class Fuser {
 public:
  Fuser(const Counterparts& counterparts, const std::vector<Fusion>& fusions)
      : counterparts_(counterparts),
        fusions_(fusions),
        used_{std::vector<bool>(graph(Reference).joints.size()),
              std::vector<bool>(graph(Candidate).joints.size())} {}

  bool is_used(NodeId reference) const { return used_[Reference][reference]; }

  Grown grow(NodeId head) {
    Grown single{{.evidence = counterparts_.evidence(head),
                  .metatype = graph(Reference).joints[head].info.metatype}};
    append(single, head);
    Grown grown = single;
    for (const Fusion& fusion : fusions_) {
      if (!fits(head, fusion[0])) continue;
      if (std::all_of(fusion.begin() + 1, fusion.end(), [&](const std::vector<std::string>& step) {
            return extend(grown, step) || (step[0] == "aten::batch_norm" && fold(grown));
          })) {
        break;
      }
      grown = single;
    }
    if (graph(Reference).fingerprint(head) != nullptr) add_scalers(grown);
    for (const Side side : both_sides) {
      if (!counterparts_.trail(side, grown.pair.operators[0][side]).empty()) {
        add_flattening(grown, side);
      }
      for (const NodeId id : grown.joints[side]) used_[side][id] = true;
    }
    return grown;
  }

 private:
  const Skeleton& graph(Side side) const { return counterparts_.graph(side); }

  bool fits(NodeId reference, const std::vector<std::string>& step) const {
    return std::ranges::count(step, graph(Reference).joints[reference].info.canonical) > 0;
  }

  // Adds a joint that has nothing opposite it.
  void add_alone(Grown& grown, Side side, NodeId id, NodeId except = none) const {
    for (const NodeId member : graph(side).joints[id].members) {
      if (member != except) {
        grown.pair.operators.emplace_back(Sides<NodeId>{none, none})[side] = member;
      }
    }
  }

  void append(Grown& grown, NodeId reference) const {
    const Sides<NodeId> heads{reference, counterparts_.of(Reference, reference)};
    SubgraphPair& pair = grown.pair;
    pair.operators.push_back(heads);
    pair.lacks_fused_step |= counterparts_.lacks_fused_step(reference);
    const Skeleton::Joint& ours = graph(Reference).joints[reference];
    const Skeleton::Joint& theirs = graph(Candidate).joints[heads[Candidate]];
    if (ours.info.canonical != theirs.info.canonical && ours.members.size() == 1 &&
        theirs.members.size() == 1 && counterparts_.evidence(reference) > MatchEvidence::Weights) {
      pair.namesakes.push_back(reference);
    }
    for (const Side side : both_sides) {
      add_alone(grown, side, heads[side], heads[side]);
      grown.joints[side].push_back(heads[side]);
      pair.is_regrouped |= graph(side).joints[heads[side]].members.size() > 1;
      for (const NodeId id : counterparts_.trail(side, heads[side])) {
        if (graph(side).joints[id].info.canonical == "aten::batch_norm") pair.unfolded_side = side;
        add_alone(grown, side, id);
        grown.joints[side].push_back(id);
        pair.is_regrouped = true;
      }
    }
  }

  bool extend(Grown& grown, const std::vector<std::string>& step) const {
    const NodeId next = graph(Reference).sole_reader(grown.joints[Reference].back());
    if (next == none || is_used(next) || !fits(next, step) ||
        counterparts_.of(Reference, next) == none ||
        counterparts_.evidence(next) == MatchEvidence::User ||
        counterparts_.of(Reference, next) !=
            graph(Candidate).sole_reader(grown.joints[Candidate].back())) {
      return false;
    }
    append(grown, next);
    return true;
  }

  // Folding always leaves a bias behind, and scales the weights.
  bool was_folded(Side side, const Sides<NodeId>& layers) const {
    const Side other = opposite(side);
    const Node& folded = graph(other).node(layers[other]);
    if (graph(other).model.foldable_norms.contains(layers[other])) return false;
    if (folded.argument("bias") != nullptr) {
      if (folded.operand("bias") == none) return false;
      if (graph(side).node(layers[side]).operand("bias") == none) return true;
    }
    const Fingerprint* ours = graph(side).fingerprint(layers[side]);
    const Fingerprint* theirs = graph(other).fingerprint(layers[other]);
    return ours == nullptr || theirs == nullptr || !norm_was_dropped(*ours, *theirs);
  }

  bool fold(Grown& grown) const {
    const Sides<NodeId> layers = grown.pair.operators[0];
    for (const Side side : both_sides) {
      const auto& norms = graph(side).model.foldable_norms;
      const auto found = norms.find(layers[side]);
      if (found == norms.end() || graph(side).joint_of[found->second] != found->second ||
          !counterparts_.is_free(side, found->second) || !was_folded(side, layers)) {
        continue;
      }
      add_alone(grown, side, found->second);
      grown.joints[side].push_back(found->second);
      grown.pair.unfolded_side = side;
      return true;
    }
    return false;
  }

  void prepend(Grown& grown, Side side, NodeId id) const {
    if (used_[side][id]) return;
    add_alone(grown, side, id);
    grown.joints[side].insert(grown.joints[side].begin(), id);
    grown.pair.is_regrouped = true;
  }

  // A layer whose result is reshaped back has had its input flattened.
  void add_flattening(Grown& grown, Side side) const {
    const NodeId first = grown.joints[side][0];
    const std::vector<Skeleton::Port>& inputs = graph(side).joints[first].inputs;
    if (inputs.empty() ||
        graph(side).joints[grown.joints[side].back()].info.canonical == "aten::relu") {
      return;
    }
    const Skeleton::Joint& source = graph(side).joints[inputs[0].node];
    if (counterparts_.is_free(side, inputs[0].node) && source.info.canonical == "aten::reshape" &&
        source.readers.size() == 1 && !source.is_output) {
      prepend(grown, side, inputs[0].node);
    }
  }

  // SmoothQuant either inserts a scaler, or changes one that both sides have.
  void add_scalers(Grown& grown) const {
    const Sides<NodeId> layers = grown.pair.operators[0];
    Sides<NodeId> scalers{none, none};
    Sides<bool> is_new{};
    for (const Side side : both_sides) {
      const auto found = graph(side).model.scalers.find(layers[side]);
      if (found == graph(side).model.scalers.end() ||
          graph(side).joint_of[found->second] != found->second) {
        continue;
      }
      scalers[side] = found->second;
      is_new[side] = counterparts_.is_free(side, found->second) &&
                     graph(side).node(found->second).info.canonical == "aten::mul";
    }
    const bool is_shared = scalers[Reference] != none && scalers[Candidate] != none &&
                           counterparts_.of(Reference, scalers[Reference]) == scalers[Candidate];
    const Sides<bool> applies = is_shared ? Sides<bool>{true, true} : is_new;
    if (applies == Sides<bool>{} || !was_rescaled({graph(Reference).fingerprint(layers[Reference]),
                                                   graph(Candidate).fingerprint(layers[Candidate])},
                                                  applies)) {
      return;
    }
    for (const Side side : both_sides) {
      if (applies[side]) grown.pair.scalers[side] = scalers[side];
      if (is_new[side]) prepend(grown, side, scalers[side]);
    }
  }

  const Counterparts& counterparts_;
  const std::vector<Fusion>& fusions_;
  Sides<std::vector<bool>> used_;
};

}  // namespace

std::vector<Grown> fuse(const Counterparts& counterparts, const std::vector<Fusion>& fusions) {
  Fuser fuser(counterparts, fusions);
  std::vector<Grown> pairs;
  pairs.reserve(counterparts.graph(Reference).order.size());
  for (const NodeId id : counterparts.graph(Reference).order) {
    if (!fuser.is_used(id) && counterparts.of(Reference, id) != none) {
      pairs.push_back(fuser.grow(id));
    }
  }
  return pairs;
}

}  // namespace twinlens
