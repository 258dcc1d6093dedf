#include "core/engine/pair_info.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "core/report/differences.h"

namespace twinlens {
namespace {

constexpr auto evidence_names =
    std::to_array<const char*>({"input", "weights", "neighbours", "name"});

// A pair is named for its module where it is all that the module holds, and else also for its node.
void name_pairs(std::vector<Pair>& pairs, const ModelInfo& reference) {
  const auto head = [&](const Pair& pair) -> const NodeInfo& {
    return reference.nodes[pair.operators[0][Reference]];
  };
  std::unordered_map<std::string_view, int> residents;
  for (const Pair& pair : pairs) {
    std::string_view path = head(pair).module;
    while (++residents[path] <= 2 && path.find('.') != std::string_view::npos) {
      path = path.substr(0, path.rfind('.'));
    }
  }
  for (Pair& pair : pairs) {
    const NodeInfo& node = head(pair);
    if (node.module.empty()) {
      pair.name = node.name;
    } else {
      pair.name = residents[node.module] == 1 ? node.module : node.module + '/' + node.name;
    }
  }
}

bool sampled_weights_differ(const SubgraphPair& pair, const Models& models) {
  const auto a = models[Reference]->fingerprints.find(pair.operators[0][Reference]);
  const auto b = models[Candidate]->fingerprints.find(pair.operators[0][Candidate]);
  return a != models[Reference]->fingerprints.end() && b != models[Candidate]->fingerprints.end() &&
         a->second.elements != b->second.elements;
}

// With nothing to compare it with, a tensor has a histogram and no figure.
Measurement on_its_own(Measurement measurement) {
  if (measurement.histogram) measurement.histogram->counts[Candidate].clear();
  return {.elements = measurement.elements,
          .masked = measurement.masked,
          .non_finite = measurement.non_finite,
          .histogram = std::move(measurement.histogram),
          .problem = std::move(measurement.problem)};
}

}  // namespace

Comparison describe_pairs(const Matching& matching, const Models& models,
                          const Sides<const Described*>& described) {
  const auto index_of = [&](Side side, NodeId id) {
    return id == none || described[side] == nullptr ? none : described[side]->index_of[id];
  };
  const auto indices_of = [&](const Sides<std::vector<NodeId>>& nodes) {
    Sides<std::vector<std::size_t>> indices;
    for (const Side side : both_sides) {
      for (const NodeId id : nodes[side]) indices[side].push_back(index_of(side, id));
      std::erase(indices[side], none);
    }
    return indices;
  };
  const auto name_of = [&](Side side, ValueId id) {
    return described[side] == nullptr ? std::string() : models[side]->graph().values[id].name;
  };

  const ModelInfo& reference = described[Reference]->info;
  Comparison comparison{.unmatched = indices_of(matching.unmatched)};
  for (const SubgraphPair& source : matching.pairs) {
    Pair& pair = comparison.pairs.emplace_back();
    pair.nodes = indices_of(source.nodes);
    for (const auto& [a, b] : source.operators) {
      pair.operators.push_back({index_of(Reference, a), index_of(Candidate, b)});
    }
    for (const auto& [a, b] : source.results) {
      pair.results.push_back({{name_of(Reference, a), name_of(Candidate, b)}});
    }
    pair.metatype = reference.nodes[pair.operators[0][Reference]].metatype;
    if (described[Candidate] == nullptr) continue;
    pair.matched_by = evidence_names.at(static_cast<std::size_t>(source.evidence));
    pair.change = std::max(structural_change(pair, {&reference, &described[Candidate]->info}),
                           sampled_weights_differ(source, models) ? Change::Weights : Change::Same);
  }
  name_pairs(comparison.pairs, reference);

  for (const Side side : both_sides) {
    const std::vector<ValueId>& outputs = models[side]->graph().outputs;
    comparison.outputs.resize(std::max(comparison.outputs.size(), outputs.size()));
    for (std::size_t at = 0; at < outputs.size(); ++at) {
      comparison.outputs[at].values[side] = name_of(side, outputs[at]);
    }
  }
  return comparison;
}

void add_figures(Comparison& comparison, Figures figures, bool alone) {
  const auto shown = [&](Measurement& measurement) {
    return alone ? on_its_own(std::move(measurement)) : std::move(measurement);
  };
  for (std::size_t index = 0; index < comparison.pairs.size(); ++index) {
    Pair& pair = comparison.pairs[index];
    PairFigures& measured = figures.pairs[index];
    for (std::size_t at = 0; at < pair.results.size(); ++at) {
      pair.results[at].measurement = shown(measured.results[at]);
    }
    if (measured.weight) pair.weight = shown(*measured.weight);
    if (measured.constants_differ && !alone) pair.change = std::max(pair.change, Change::Weights);
  }
  for (std::size_t at = 0; at < comparison.outputs.size(); ++at) {
    comparison.outputs[at].measurement = shown(figures.outputs[at]);
  }
}

}  // namespace twinlens
