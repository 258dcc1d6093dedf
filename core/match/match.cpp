#include "core/match/match.h"

#include <algorithm>
#include <ranges>
#include "core/base/parallel.h"
#include "core/match/by_structure.h"
#include "core/match/by_weights.h"
#include "core/match/composites.h"
#include "core/match/wiring.h"

namespace twinlens {
namespace {

void apply_verdicts(Counterparts& counterparts, const std::vector<Verdict>& verdicts) {
  // Every node is set aside first, so that no pair takes one of them into its trail.
  std::vector<Verdict> holding;
  for (Verdict verdict : std::views::reverse(verdicts)) {
    bool is_overruled = false;
    for (const Side side : both_sides) {
      if (verdict[side] != none) {
        is_overruled |= !counterparts.is_free(
            side, verdict[side] = counterparts.graph(side).joint_of[verdict[side]]);
      }
    }
    if (is_overruled) continue;
    for (const Side side : both_sides) {
      if (verdict[side] != none) counterparts.keep_unmatched(side, verdict[side]);
    }
    holding.push_back(verdict);
  }
  for (const auto& [a, b] : holding) {
    if (a != none && b != none) counterparts.join(a, b, MatchEvidence::User);
  }
}

void match_inputs(Counterparts& counterparts) {
  const Graph& reference = counterparts.graph(Reference).model.graph();
  const Graph& candidate = counterparts.graph(Candidate).model.graph();
  const std::vector<std::size_t> positions = corresponding_inputs(reference, candidate);
  for (std::size_t at = 0; at < positions.size(); ++at) {
    if (positions[at] == none) continue;
    const NodeId a = reference.values[reference.inputs[positions[at]]].producer;
    const NodeId b = candidate.values[candidate.inputs[at]].producer;
    if (counterparts.is_free(Reference, a) && counterparts.is_free(Candidate, b)) {
      counterparts.join(a, b, MatchEvidence::Input);
    }
  }
}

// The first result, and each further one that is used: the others are an operator's scratch space.
// A recurrent layer's states count even where nothing reads them.
void choose_results(SubgraphPair& pair, const Models& models, const Sides<Ownership>& sides) {
  const std::vector<ValueId>& ours =
      models[Reference]->graph().nodes[pair.tails[Reference]].results;
  const std::vector<ValueId>& theirs =
      models[Candidate]->graph().nodes[pair.tails[Candidate]].results;
  // TorchScript's loops carry their counter first.
  const bool lines_up = ours.size() == theirs.size() || pair.metatype != Metatype::Control;
  for (std::size_t at = 0;
       lines_up && !pair.is_rescaled && at < std::min(ours.size(), theirs.size()); ++at) {
    const ValueId a = ours[at];
    const ValueId b = theirs[at];
    const bool wanted = at == 0 || pair.metatype == Metatype::Recurrent ||
                        sides[Reference].is_used(a) || sides[Candidate].is_used(b);
    if (wanted && sides[Reference].is_comparable(a) && sides[Candidate].is_comparable(b)) {
      pair.results.push_back(
          {sides[Reference].after_quantizers(a), sides[Candidate].after_quantizers(b)});
    }
  }
}

// The scaler that both sides have, and whatever passes its result on to the layer.
void mark_rescaled(Matching& matching, const Skeleton& reference, const Ownership& ownership) {
  for (const SubgraphPair& layer : matching.pairs) {
    if (layer.scalers[Reference] == none || layer.scalers[Candidate] == none) continue;
    for (NodeId at = layer.operators[0][Reference];
         at != layer.scalers[Reference] && !reference.joints[at].inputs.empty();) {
      at = reference.joints[at].inputs[0].node;
      if (ownership.owner(at) != none) matching.pairs[ownership.owner(at)].is_rescaled = true;
    }
  }
}

bool is_unrelated(const Counterparts& counterparts) {
  std::size_t matched = 0;
  for (const NodeId id : counterparts.graph(Reference).order) {
    if (counterparts.of(Reference, id) == none ||
        counterparts.evidence(id) == MatchEvidence::Input) {
      continue;
    }
    if (counterparts.evidence(id) == MatchEvidence::Weights) return false;
    ++matched;
  }
  const auto operators = [&](Side side) {
    return counterparts.graph(side).order.size() -
           counterparts.graph(side).model.graph().inputs.size();
  };
  return 2 * matched < std::max(operators(Reference), operators(Candidate));
}

}  // namespace

Matching match(const PreparedModel& reference, const PreparedModel& candidate,
               const std::vector<Fusion>& fusions, const std::vector<Verdict>& verdicts) {
  const Models models{&reference, &candidate};
  auto skeletons = on_both_sides([&](Side side) { return Skeleton(*models[side]); });
  const auto composites = find_composites(skeletons);
  for (const Side side : both_sides) skeletons[side].contract(composites[side]);
  Counterparts counterparts(skeletons[Reference], skeletons[Candidate]);
  apply_verdicts(counterparts, verdicts);
  match_inputs(counterparts);
  match_by_weights(counterparts);
  match_by_structure(counterparts);

  Matching matching{.unrelated = is_unrelated(counterparts)};
  std::vector<Sides<std::vector<NodeId>>> joints;
  std::vector<Grown> all = fuse(counterparts, fusions);
  matching.pairs.reserve(all.size());
  joints.reserve(all.size());
  for (Grown& grown : all) {
    for (const Side side : both_sides) {
      grown.pair.tails[side] = skeletons[side].joints[grown.joints[side].back()].members.back();
    }
    matching.pairs.push_back(std::move(grown.pair));
    joints.push_back(std::move(grown.joints));
  }
  const auto sides =
      on_both_sides([&](Side side) { return Ownership(*models[side], matching.pairs, side); });
  for (const Side side : both_sides) {
    const Graph& graph = models[side]->graph();
    for (NodeId id = 0; id < graph.nodes.size(); ++id) {
      if (!Ownership::is_listed(graph.nodes[id])) continue;
      const std::size_t owner = sides[side].owner(id);
      (owner == none ? matching.unmatched[side] : matching.pairs[owner].nodes[side]).push_back(id);
    }
  }
  mark_rescaled(matching, skeletons[Reference], sides[Reference]);
  for_each_index(matching.pairs.size(),
                 [&](std::size_t at) { choose_results(matching.pairs[at], models, sides); });
  trace_wiring(matching, joints, skeletons, sides);
  return matching;
}

}  // namespace twinlens
