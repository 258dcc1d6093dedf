#include "core/match/match.h"

#include <algorithm>
#include <ranges>
#include "core/base/parallel.h"
#include "core/match/by_structure.h"
#include "core/match/by_weights.h"
#include "core/match/composites.h"
#include "core/match/leftovers.h"
#include "core/match/spellings.h"
#include "core/match/wiring.h"

namespace twinlens {
namespace {

void apply_user_pairings(Counterparts& counterparts, const std::vector<UserPairing>& pairings) {
  // All the named nodes are reserved before any is matched, so that no match absorbs one of them.
  std::vector<UserPairing> in_force;
  for (UserPairing pairing : std::views::reverse(pairings)) {
    bool is_overruled = false;
    for (const Side side : both_sides) {
      if (pairing[side] != none) {
        is_overruled |= !counterparts.is_free(
            side, pairing[side] = counterparts.graph(side).head_of[pairing[side]]);
      }
    }
    if (is_overruled) continue;
    for (const Side side : both_sides) {
      if (pairing[side] != none) counterparts.keep_unmatched(side, pairing[side]);
    }
    in_force.push_back(pairing);
  }
  for (const auto& [a, b] : in_force) {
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

// Whether the value is an ONNX integer operator's levels or sums, whose scale is not known.
bool holds_raw_levels(const Graph& graph, ValueId id) {
  const DType dtype = dtype_of(graph.values[id]);
  if (dtype == DType::Unknown || is_floating(dtype) || is_quantized_dtype(dtype)) return false;
  for (const Node* node = &graph.nodes[graph.values[id].producer]; node->onnx;) {
    const std::vector<ValueId> operands = node->operands();
    if (node->info.metatype == Metatype::Quantize || node->op.ends_with("Integer") ||
        node->operand("output_scale") != none) {
      return true;
    }
    if (!keeps_values(*node) || operands.empty() || graph.values[operands[0]].is_stored()) break;
    node = &graph.nodes[graph.values[operands[0]].producer];
  }
  return false;
}

// Chooses the values to compare: the first result, and each further result that is used. Unused
// results are an operator's scratch space, except for a recurrent layer's states.
void choose_results(SubgraphPair& pair, const Models& models, const Sides<Ownership>& ownership) {
  const auto results_of = [&](Side side) {
    const Graph& graph = models[side]->graph();
    if (pair.slices[side].empty()) return graph.nodes[pair.last_operators[side]].results;
    std::vector<ValueId> results;
    for (const NodeId id : pair.slices[side]) results.push_back(graph.nodes[id].results.at(0));
    return results;
  };
  const std::vector<ValueId> ours = results_of(Reference);
  const std::vector<ValueId> theirs = results_of(Candidate);
  // A TorchScript loop has its counter as an extra first result, which shifts the others.
  const bool lines_up =
      !pair.ends_differ && (ours.size() == theirs.size() || pair.metatype != Metatype::Control);
  for (std::size_t at = 0;
       lines_up && !pair.is_rescaled && at < std::min(ours.size(), theirs.size()); ++at) {
    const ValueId a = ours[at];
    const ValueId b = theirs[at];
    const bool wanted = at == 0 || pair.metatype == Metatype::Recurrent ||
                        ownership[Reference].is_used(a) || ownership[Candidate].is_used(b);
    if (wanted && ownership[Reference].is_comparable(a) && ownership[Candidate].is_comparable(b) &&
        holds_raw_levels(models[Reference]->graph(), a) ==
            holds_raw_levels(models[Candidate]->graph(), b)) {
      pair.results.push_back(
          {ownership[Reference].after_quantizers(a), ownership[Candidate].after_quantizers(b)});
    }
  }
}

// Marks each scaler that both sides have, and the pairs between that scaler and its layer.
void mark_rescaled(Matching& matching, const MatchGraph& reference, const Ownership& ownership) {
  for (const SubgraphPair& layer : matching.pairs) {
    if (layer.scalers[Reference] == none || layer.scalers[Candidate] == none) continue;
    for (NodeId at = layer.operators[0][Reference];
         at != layer.scalers[Reference] && !reference.nodes[at].inputs.empty();) {
      at = reference.nodes[at].inputs[0].node;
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
               const std::vector<Fusion>& fusions, const std::vector<UserPairing>& pairings) {
  const Models models{&reference, &candidate};
  auto graphs = on_both_sides([&](Side side) { return MatchGraph(*models[side]); });
  const auto composites = find_composites(graphs);
  for (const Side side : both_sides) graphs[side].merge(composites[side]);
  const bool is_respelled =
      (reference.model.is_onnx || candidate.model.is_onnx) && group_spellings(graphs);
  Counterparts counterparts(graphs[Reference], graphs[Candidate], is_respelled);
  apply_user_pairings(counterparts, pairings);
  if (is_respelled) withhold_fixed_nodes(counterparts);
  match_inputs(counterparts);
  match_by_weights(counterparts);
  match_by_structure(counterparts);

  Matching matching{.unrelated = is_unrelated(counterparts), .is_respelled = is_respelled};
  std::vector<Sides<std::vector<NodeId>>> match_nodes;
  std::vector<FusedPair> all = fuse(counterparts, fusions);
  if (is_respelled) adopt_leftovers(graphs, all);
  matching.pairs.reserve(all.size());
  match_nodes.reserve(all.size());
  for (FusedPair& fused : all) {
    for (const Side side : both_sides) {
      fused.pair.last_operators[side] =
          graphs[side].nodes[fused.match_nodes[side].back()].members.back();
    }
    matching.pairs.push_back(std::move(fused.pair));
    match_nodes.push_back(std::move(fused.match_nodes));
  }
  const auto ownership =
      on_both_sides([&](Side side) { return Ownership(*models[side], matching.pairs, side); });
  for (const Side side : both_sides) {
    const Graph& graph = models[side]->graph();
    for (NodeId id = 0; id < graph.nodes.size(); ++id) {
      if (!Ownership::is_matchable(graph.nodes[id])) continue;
      const std::size_t owner = ownership[side].owner(id);
      (owner == none ? matching.unmatched[side] : matching.pairs[owner].nodes[side]).push_back(id);
    }
  }
  mark_rescaled(matching, graphs[Reference], ownership[Reference]);
  for_each_index(matching.pairs.size(),
                 [&](std::size_t at) { choose_results(matching.pairs[at], models, ownership); });
  trace_wiring(matching, match_nodes, graphs, ownership);
  return matching;
}

}  // namespace twinlens
