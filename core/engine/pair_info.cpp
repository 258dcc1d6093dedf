#include "core/engine/pair_info.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include <limits>
#include "core/base/parallel.h"
#include "core/engine/pair_differences.h"
#include "core/results/ranking.h"

namespace twinlens {
namespace {

// How sure a match on this evidence is. Between unrelated models, any likeness may be chance.
Confidence confidence_in(MatchEvidence evidence, bool unrelated) {
  switch (evidence) {
    case MatchEvidence::Input:
    case MatchEvidence::User:
      return Confidence::High;
    case MatchEvidence::Weights:
    case MatchEvidence::Neighbours:
      return unrelated ? Confidence::Low : Confidence::High;
    case MatchEvidence::Name:
    case MatchEvidence::Nearby:
      return unrelated ? Confidence::Low : Confidence::Medium;
    case MatchEvidence::Order:
      break;
  }
  return Confidence::Low;
}

bool has_difference(const Pair& pair, DifferenceKind kind) {
  return std::ranges::count(pair.differences, kind, kind_of) > 0;
}

// A pair takes its module's name if the module holds no other pair, and otherwise its main node's
// too.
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

void describe_outputs(const Matching& matching, const Models& models, Structure& structure) {
  using Kind = InterfaceDifference::Kind;
  const Graph& reference = models[Reference]->graph();
  const Graph& candidate = models[Candidate]->graph();
  structure.outputs.resize(std::max(reference.outputs.size(), candidate.outputs.size()));
  structure.output_names.resize(structure.outputs.size());
  structure.number_outputs = structure.outputs.size() - std::max(reference.count_tensor_outputs(),
                                                                 candidate.count_tensor_outputs());
  for (const Side side : both_sides) {
    const Graph& graph = models[side]->graph();
    for (std::size_t at = 0; at < graph.outputs.size(); ++at) {
      structure.outputs[at][side] = graph.values[graph.outputs[at]].name;
      const std::string& own = graph.output_slots[at].name;
      std::string& name = structure.output_names[at];
      if (name.empty()) name = own;
      if (!own.empty() && own != name) {
        structure.interface_differences.push_back({Kind::OutputName, at, own});
      }
    }
  }
  for (const std::string& name : matching.rewired_state) {
    structure.interface_differences.push_back({.kind = Kind::StateUpdate, .name = name});
  }
}

}  // namespace

Structure describe_pairs(const Matching& matching, const Models& models,
                         const Sides<const DescribedModel*>& described) {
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
  Structure structure{.unmatched = indices_of(matching.unmatched),
                      .rewired_outputs = matching.rewired_outputs,
                      .unrelated = matching.unrelated && described[Candidate] != nullptr};
  const std::optional<DifferenceFinder> differ =
      described[Candidate] != nullptr
          ? std::optional(DifferenceFinder(models, described, matching.is_respelled))
          : std::nullopt;
  structure.pairs.resize(matching.pairs.size());
  for_each_index(matching.pairs.size(), [&](std::size_t index) {
    const SubgraphPair& source = matching.pairs[index];
    Pair& pair = structure.pairs[index];
    pair.nodes = indices_of(source.nodes);
    for (const auto& [a, b] : source.operators) {
      pair.operators.push_back({index_of(Reference, a), index_of(Candidate, b)});
    }
    for (const auto& [a, b] : source.results) {
      pair.results.push_back({name_of(Reference, a), name_of(Candidate, b)});
    }
    pair.metatype = source.metatype;
    if (!differ) return;
    pair.matched_by = source.evidence;
    pair.confidence = confidence_in(source.evidence, matching.unrelated);
    pair.differences = differ->of(source);
    pair.status = status_of(pair.differences);
  });
  name_pairs(structure.pairs, reference);
  // Joined projections are known by the module around them, and not by the first of them.
  for (std::size_t at = 0; at < structure.pairs.size(); ++at) {
    std::string& name = structure.pairs[at].name;
    if (matching.pairs[at].joined_layers[Reference].size() > 1 &&
        matching.pairs[at].metatype == Metatype::Attention && name.find('/') == std::string::npos) {
      name.resize(std::min(name.rfind('.'), name.size()));
    }
  }

  describe_outputs(matching, models, structure);
  for (ValueNames& names : structure.outputs) {
    if (described[Candidate] == nullptr) names[Candidate].clear();
  }
  return structure;
}

void add_weight_comparisons(Structure& structure, StoredComparison stored) {
  std::vector<WeightComparison>& weights = stored.pairs;
  // Folding rounds a weight in its last bit, which is not worth listing.
  constexpr double rounding_db = 120;
  for (std::size_t index = 0; index < structure.pairs.size(); ++index) {
    Pair& pair = structure.pairs[index];
    pair.weight = std::move(weights[index].weight);
    std::erase_if(pair.differences, [](const Difference& difference) {
      return kind_of(difference) == DifferenceKind::Weights;
    });
    const double same_db = has_difference(pair, DifferenceKind::Fused)
                               ? rounding_db
                               : std::numeric_limits<double>::infinity();
    if (sortable_db(if_any(pair.weight)).value_or(same_db) < same_db) {
      pair.differences.emplace_back(WeightsDiffer());
    }
    if (!has_difference(pair, DifferenceKind::Shape)) {
      const std::vector<ConstantsDiffer>& constants = weights[index].differing;
      pair.differences.insert(pair.differences.end(), constants.begin(), constants.end());
    }
    pair.status = status_of(pair.differences);
  }
  for (const std::size_t output : stored.outputs) {
    structure.interface_differences.push_back({InterfaceDifference::Kind::OutputValue, output});
  }
}

void drop_type_differences(Structure& structure) {
  for (Pair& pair : structure.pairs) {
    std::erase_if(pair.differences,
                  [](const Difference& each) { return std::holds_alternative<TypesDiffer>(each); });
    pair.status = status_of(pair.differences);
  }
}

void strip_figures(Measurement& measurement) {
  if (measurement.histogram) measurement.histogram->counts[Candidate].clear();
  measurement = {.elements = measurement.elements,
                 .masked = measurement.masked,
                 .non_finite = measurement.non_finite,
                 .histogram = std::move(measurement.histogram),
                 .problem = std::move(measurement.problem)};
}

}  // namespace twinlens
