#include "core/match/fusions.h"

#include <algorithm>
#include "core/match/by_weights.h"

namespace twinlens {
namespace {

// Whether the match was made by a pass that pairs two different operators from one function.
bool is_from_structure(MatchEvidence evidence) {
  return evidence != MatchEvidence::Input && evidence != MatchEvidence::User &&
         evidence != MatchEvidence::Weights;
}

class Fuser {
 public:
  Fuser(const Counterparts& counterparts, const std::vector<Fusion>& fusions)
      : counterparts_(counterparts),
        fusions_(fusions),
        used_{std::vector<bool>(graph(Reference).nodes.size()),
              std::vector<bool>(graph(Candidate).nodes.size())} {}

  bool is_used(NodeId reference) const { return used_[Reference][reference]; }

  FusedPair grow(NodeId head) {
    FusedPair single{{.evidence = counterparts_.evidence(head),
                      .metatype = graph(Reference).nodes[head].info.metatype}};
    append(single, head);
    for (const Side side : both_sides) {
      const MatchNode& main = graph(side).nodes[single.pair.operators[0][side]];
      single.pair.joined_layers[side] = main.layers;
      single.pair.slices[side] = main.slices;
    }
    FusedPair fused = single;
    for (const Fusion& fusion : fusions_) {
      if (!fits(head, fusion[0])) continue;
      if (std::all_of(fusion.begin() + 1, fusion.end(), [&](const std::vector<std::string>& step) {
            return extend(fused, step) || (step[0] == "aten::batch_norm" && fold(fused));
          })) {
        break;
      }
      fused = single;
    }
    if (graph(Reference).fingerprint(head) != nullptr) add_scalers(fused);
    for (const Side side : both_sides) {
      if (!counterparts_.absorbed(side, fused.pair.operators[0][side]).empty()) {
        add_flattening(fused, side);
      }
      for (const NodeId id : fused.match_nodes[side]) used_[side][id] = true;
    }
    if (fused.pair.is_regrouped && !fused.pair.unfolded_side) align_equal_groups(fused.pair);
    return fused;
  }

 private:
  const MatchGraph& graph(Side side) const { return counterparts_.graph(side); }

  bool fits(NodeId reference, const std::vector<std::string>& step) const {
    return std::ranges::count(step, graph(Reference).nodes[reference].info.canonical) > 0;
  }

  // Where both sides have grouped the same operators, puts those side by side, so that they are
  // compared like any others.
  void align_equal_groups(SubgraphPair& pair) const {
    Sides<std::vector<NodeId>> nodes;
    for (const Side side : both_sides) {
      for (const Sides<NodeId>& row : pair.operators) {
        if (row[side] != none && row != pair.operators[0]) nodes[side].push_back(row[side]);
      }
      std::ranges::sort(nodes[side]);
    }
    const auto is_same = [&](NodeId a, NodeId b) {
      const Node& ours = graph(Reference).original(a);
      const Node& theirs = graph(Candidate).original(b);
      // An optimiser reorders a group's nodes, so equal operators need not be counterparts.
      return ours.op == theirs.op &&
             (!counterparts_.is_respelled() ||
              normalised_settings(graph(Reference).model.graph(), ours) ==
                  normalised_settings(graph(Candidate).model.graph(), theirs));
    };
    if (!is_same(pair.operators[0][Reference], pair.operators[0][Candidate]) ||
        !std::ranges::equal(nodes[Reference], nodes[Candidate], is_same)) {
      return;
    }
    pair.is_regrouped = false;
    pair.operators.resize(1);
    for (std::size_t at = 0; at < nodes[Reference].size(); ++at) {
      pair.operators.push_back({nodes[Reference][at], nodes[Candidate][at]});
    }
  }

  // Adds a match node's members, other than `except`, with `none` opposite each.
  void add_one_sided(FusedPair& fused, Side side, NodeId id, NodeId except = none) const {
    for (const NodeId member : graph(side).nodes[id].members) {
      if (member != except) {
        fused.pair.operators.emplace_back(Sides<NodeId>{none, none})[side] = member;
      }
    }
  }

  // Adds a matched node, its counterpart, and the nodes that either has absorbed.
  void append(FusedPair& fused, NodeId reference) const {
    const Sides<NodeId> heads{reference, counterparts_.of(Reference, reference)};
    SubgraphPair& pair = fused.pair;
    pair.operators.push_back(heads);
    pair.lacks_fused_step |= counterparts_.lacks_fused_step(reference);
    const MatchNode& ours = graph(Reference).nodes[reference];
    const MatchNode& theirs = graph(Candidate).nodes[heads[Candidate]];
    pair.ends_differ |= ours.ending != theirs.ending;
    pair.activation_in_range = counterparts_.activation_in_range(Reference, reference);
    if (ours.info.canonical != theirs.info.canonical && ours.members.size() == 1 &&
        theirs.members.size() == 1 && is_from_structure(counterparts_.evidence(reference))) {
      pair.respelled_operators.push_back(reference);
    }
    for (const Side side : both_sides) {
      add_one_sided(fused, side, heads[side], heads[side]);
      fused.match_nodes[side].push_back(heads[side]);
      pair.is_regrouped |= graph(side).nodes[heads[side]].members.size() > 1;
      for (const NodeId id : counterparts_.absorbed(side, heads[side])) {
        if (graph(side).nodes[id].info.canonical == "aten::batch_norm") pair.unfolded_side = side;
        if (pair.metatype == Metatype::Convolution &&
            graph(side).nodes[id].info.canonical == "aten::mul") {
          pair.unfolded_factors[side] = id;
        }
        add_one_sided(fused, side, id);
        fused.match_nodes[side].push_back(id);
        pair.is_regrouped = true;
      }
    }
  }

  // Adds the next node of both sides, if those two are matched and are one of the step's operators.
  bool extend(FusedPair& fused, const std::vector<std::string>& step) const {
    const NodeId next = graph(Reference).sole_reader(fused.match_nodes[Reference].back());
    if (next == none || is_used(next) || !fits(next, step) ||
        counterparts_.of(Reference, next) == none ||
        counterparts_.evidence(next) == MatchEvidence::User ||
        counterparts_.of(Reference, next) !=
            graph(Candidate).sole_reader(fused.match_nodes[Candidate].back())) {
      return false;
    }
    append(fused, next);
    return true;
  }

  // Whether the other side has folded the batch norm that follows the layer on `side`. Folding
  // always leaves a bias behind, and scales the weights.
  bool was_folded(Side side, const Sides<NodeId>& layers) const {
    const Side other = opposite(side);
    const Node& folded = graph(other).original(layers[other]);
    if (graph(other).model.foldable_norms.contains(layers[other])) return false;
    if (folded.argument("bias") != nullptr) {
      if (folded.operand("bias") == none) return false;
      if (graph(side).original(layers[side]).operand("bias") == none) return true;
    }
    const Fingerprint* ours = graph(side).fingerprint(layers[side]);
    const Fingerprint* theirs = graph(other).fingerprint(layers[other]);
    return ours == nullptr || theirs == nullptr || !norm_was_dropped(*ours, *theirs);
  }

  // Adds the unmatched batch norm after the layer on one side, if the other side has folded it.
  bool fold(FusedPair& fused) const {
    const Sides<NodeId> layers = fused.pair.operators[0];
    for (const Side side : both_sides) {
      const auto& norms = graph(side).model.foldable_norms;
      const auto found = norms.find(layers[side]);
      if (found == norms.end() || graph(side).head_of[found->second] != found->second ||
          !counterparts_.is_free(side, found->second) || !was_folded(side, layers)) {
        continue;
      }
      add_one_sided(fused, side, found->second);
      fused.match_nodes[side].push_back(found->second);
      fused.pair.unfolded_side = side;
      return true;
    }
    return false;
  }

  void prepend(FusedPair& fused, Side side, NodeId id) const {
    if (used_[side][id]) return;
    add_one_sided(fused, side, id);
    fused.match_nodes[side].insert(fused.match_nodes[side].begin(), id);
    fused.pair.is_regrouped = true;
  }

  // A layer whose result is reshaped back has had its input flattened. Adds the flattening reshape.
  void add_flattening(FusedPair& fused, Side side) const {
    const NodeId first = fused.match_nodes[side][0];
    const std::vector<Port>& inputs = graph(side).nodes[first].inputs;
    if (inputs.empty() ||
        graph(side).nodes[fused.match_nodes[side].back()].info.canonical == "aten::relu") {
      return;
    }
    const MatchNode& source = graph(side).nodes[inputs[0].node];
    if (counterparts_.is_free(side, inputs[0].node) && source.info.canonical == "aten::reshape" &&
        source.readers.size() == 1 && !source.is_output) {
      prepend(fused, side, inputs[0].node);
    }
  }

  // Records the scalers of a layer whose weight was rescaled. SmoothQuant either inserts a scaler,
  // which then joins the pair, or changes a scaler that both sides have.
  void add_scalers(FusedPair& fused) const {
    const Sides<NodeId> layers = fused.pair.operators[0];
    Sides<NodeId> scalers{none, none};
    Sides<bool> is_new{};
    for (const Side side : both_sides) {
      const auto found = graph(side).model.scalers.find(layers[side]);
      if (found == graph(side).model.scalers.end() ||
          graph(side).head_of[found->second] != found->second) {
        continue;
      }
      scalers[side] = found->second;
      is_new[side] = counterparts_.is_free(side, found->second) &&
                     graph(side).original(found->second).info.canonical == "aten::mul";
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
      if (applies[side]) fused.pair.scalers[side] = scalers[side];
      if (is_new[side]) prepend(fused, side, scalers[side]);
    }
  }

  const Counterparts& counterparts_;
  const std::vector<Fusion>& fusions_;
  Sides<std::vector<bool>> used_;
};

}  // namespace

std::vector<FusedPair> fuse(const Counterparts& counterparts, const std::vector<Fusion>& fusions) {
  Fuser fuser(counterparts, fusions);
  std::vector<FusedPair> pairs;
  pairs.reserve(counterparts.graph(Reference).order.size());
  for (const NodeId id : counterparts.graph(Reference).order) {
    if (!fuser.is_used(id) && counterparts.of(Reference, id) != none) {
      pairs.push_back(fuser.grow(id));
    }
  }
  return pairs;
}

}  // namespace twinlens
