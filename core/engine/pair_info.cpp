#include "core/engine/pair_info.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include <limits>
#include "core/base/module_path.h"
#include "core/base/parallel.h"
#include "core/engine/pair_differences.h"
#include "core/report/differences.h"
#include "core/report/wording.h"

namespace twinlens {
namespace {

// Why a pair matched, and how sure that is.
constexpr auto evidence_names =
    std::to_array<std::pair<const char*, const char*>>({{"input", "high"},
                                                        {"user", "high"},
                                                        {"weights", "high"},
                                                        {"neighbours", "high"},
                                                        {"name", "medium"},
                                                        {"nearby", "medium"},
                                                        {"order", "low"}});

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
    pair.name =
        !node.module.empty() && residents[node.module] == 1 ? node.module : qualified_name(node);
  }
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
  Comparison comparison{.unmatched = indices_of(matching.unmatched),
                        .rewired_outputs = matching.rewired_outputs,
                        .unrelated = matching.unrelated && described[Candidate] != nullptr};
  const std::optional<Differ> differ =
      described[Candidate] != nullptr ? std::optional(Differ(models, described)) : std::nullopt;
  comparison.pairs.resize(matching.pairs.size());
  for_each_index(matching.pairs.size(), [&](std::size_t index) {
    const SubgraphPair& source = matching.pairs[index];
    Pair& pair = comparison.pairs[index];
    pair.nodes = indices_of(source.nodes);
    for (const auto& [a, b] : source.operators) {
      pair.operators.push_back({index_of(Reference, a), index_of(Candidate, b)});
    }
    for (const auto& [a, b] : source.results) {
      pair.results.push_back({{name_of(Reference, a), name_of(Candidate, b)}});
    }
    pair.metatype = metatype_name(source.metatype);
    if (!differ) return;
    std::tie(pair.matched_by, pair.confidence) =
        evidence_names.at(static_cast<std::size_t>(source.evidence));
    if (matching.unrelated && source.evidence > MatchEvidence::User) pair.confidence = "low";
    pair.differences = differ->of(source);
    pair.change = change_of(pair.differences);
  });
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

void add_weight_figures(Comparison& comparison, const Figures& figures, bool alone) {
  // Folding rounds a weight in its last bit.
  constexpr double rounding_db = 120;
  for (std::size_t index = 0; index < comparison.pairs.size(); ++index) {
    Pair& pair = comparison.pairs[index];
    const PairFigures& measured = figures.pairs[index];
    if (measured.weight) pair.weight = alone ? on_its_own(*measured.weight) : *measured.weight;
    if (alone) continue;
    std::erase_if(pair.differences,
                  [](const Difference& difference) { return difference.kind == "weights"; });
    const bool is_fused = std::ranges::count(pair.differences, "fused", &Difference::kind) > 0;
    const std::optional<double> db = standing(if_any(pair.weight));
    if (db && *db < (is_fused ? rounding_db : std::numeric_limits<double>::infinity())) {
      pair.differences.push_back({"weights", "weight " + headline(if_any(pair.weight))});
    }
    if (std::ranges::count(pair.differences, "shape", &Difference::kind) == 0) {
      for (const auto& [name, error] : measured.differing) {
        pair.differences.push_back(
            {"weights", std::string(seen_from(pair.name, name)) + " differs" +
                            (error ? " by up to " + error_text(error) : "")});
      }
    }
    pair.change = change_of(pair.differences);
  }
}

void add_figures(Comparison& comparison, Figures figures, const std::vector<std::string>& modules,
                 bool alone) {
  const auto shown = [&](Measurement& measurement) {
    return alone ? on_its_own(std::move(measurement)) : std::move(measurement);
  };
  add_weight_figures(comparison, figures, alone);
  for (std::size_t index = 0; index < comparison.pairs.size(); ++index) {
    Pair& pair = comparison.pairs[index];
    for (std::size_t at = 0; at < pair.results.size(); ++at) {
      pair.results[at].measurement = shown(figures.pairs[index].results[at]);
    }
    pair.local = std::move(figures.pairs[index].local);
  }
  for (std::size_t at = 0; at < comparison.outputs.size(); ++at) {
    comparison.outputs[at].measurement = shown(figures.outputs[at]);
  }
  for (std::size_t at = 0; at < figures.quantizers.size(); ++at) {
    comparison.model.quantizers[at].figures = std::move(figures.quantizers[at]);
  }
  for (std::size_t at = 0; at < figures.sections.size(); ++at) {
    comparison.modules.push_back(
        {modules[at], figures.sections[at].sqnr, caveat(figures.sections[at])});
  }
}

}  // namespace twinlens
