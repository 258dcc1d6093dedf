#include "core/match/by_weights.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <unordered_map>

namespace twinlens {
namespace {

// A weight's similarity to its 4-bit form is about 0.99. Unrelated rows of 9 elements reach 0.3.
constexpr double same_weight_similarity = 0.9;
// How far the best similarity must lead the second best.
constexpr double clear_lead = 0.02;
// Shorter rows are parallel too often by chance.
constexpr std::size_t fewest_columns = 3;
// Where comparing every layer with every other would take more comparisons than this, each layer is
// first sought within `search_radius` of the previous match.
constexpr std::size_t most_comparisons = 100'000;
constexpr std::size_t search_radius = 12;
constexpr int most_failed_searches = 48;

struct Layer {
  NodeId node;
  const Fingerprint* fingerprint;
};

using Layers = Sides<std::vector<Layer>>;

struct BestMatch {
  double score = 0;
  double runner_up = 0;
  std::size_t index = none;

  void offer(double offered, std::size_t at) {
    runner_up = std::max(runner_up, std::min(score, offered));
    if (offered <= score) return;
    score = offered;
    index = at;
  }

  bool is_clear() const {
    return score >= same_weight_similarity && score - runner_up >= clear_lead;
  }
};

// Settles the usual case without comparing every layer with every other: the same call of the same
// module has the same weights.
void join_same_module(Counterparts& counterparts, const Layers& layers) {
  std::unordered_map<std::string_view, Layers> by_module;
  for (const Side side : both_sides) {
    for (const Layer& layer : layers[side]) {
      by_module[counterparts.graph(side).original(layer.node).module][side].push_back(layer);
    }
  }
  for (const auto& [module, calls] : by_module) {
    if (module.empty() || calls[Reference].size() != calls[Candidate].size()) continue;
    for (std::size_t call = 0; call < calls[Reference].size(); ++call) {
      const Layer& a = calls[Reference][call];
      const Layer& b = calls[Candidate][call];
      if (similarity(*a.fingerprint, *b.fingerprint) >= 1 - clear_lead) {
        counterparts.join(a.node, b.node, MatchEvidence::Weights);
      }
    }
  }
}

// Matches two layers where each is clearly the most similar to the other.
void join_mutual_best(Counterparts& counterparts, const Layers& layers) {
  std::vector<BestMatch> for_reference(layers[Reference].size());
  std::vector<BestMatch> for_candidate(layers[Candidate].size());
  for (std::size_t a = 0; a < for_reference.size(); ++a) {
    for (std::size_t b = 0; b < for_candidate.size(); ++b) {
      const double score =
          similarity(*layers[Reference][a].fingerprint, *layers[Candidate][b].fingerprint);
      for_reference[a].offer(score, b);
      for_candidate[b].offer(score, a);
    }
  }
  for (std::size_t a = 0; a < for_reference.size(); ++a) {
    const BestMatch& best = for_reference[a];
    if (best.is_clear() && for_candidate[best.index].is_clear() &&
        for_candidate[best.index].index == a) {
      counterparts.join(layers[Reference][a].node, layers[Candidate][best.index].node,
                        MatchEvidence::Weights);
    }
  }
}

// Matches each layer with a similar one near the previous match, or failing that anywhere. Layers
// with equal weights are thereby matched in order.
void join_in_order(Counterparts& counterparts, const Layers& layers) {
  const std::vector<Layer>& theirs = layers[Candidate];
  std::size_t expected = 0;
  int failed_searches = 0;
  for (const Layer& layer : layers[Reference]) {
    const auto seek = [&](std::size_t begin, std::size_t end) {
      for (std::size_t at = begin; at < std::min(end, theirs.size()); ++at) {
        if (!counterparts.is_free(Candidate, theirs[at].node) ||
            similarity(*layer.fingerprint, *theirs[at].fingerprint) < same_weight_similarity) {
          continue;
        }
        counterparts.join(layer.node, theirs[at].node, MatchEvidence::Weights);
        expected = at;
        return true;
      }
      return false;
    };
    if (seek(expected - std::min(expected, search_radius), expected + search_radius)) continue;
    ++expected;
    if (failed_searches < most_failed_searches) failed_searches += seek(0, theirs.size()) ? 0 : 1;
  }
}

// Scales each column to length 1, so that a factor moved in from the layer's input has no effect.
Fingerprint with_unit_columns(Fingerprint fingerprint) {
  std::vector<double> energies(fingerprint.columns);
  std::vector<float>& elements = fingerprint.elements;
  for (std::size_t at = 0; at < elements.size(); ++at) {
    energies[at % energies.size()] += std::pow(elements[at], 2);
  }
  for (std::size_t at = 0; at < elements.size(); ++at) {
    if (elements[at] != 0) {
      elements[at] /= static_cast<float>(std::sqrt(energies[at % energies.size()]));
    }
  }
  return fingerprint;
}

void drop_matched(const Counterparts& counterparts, Layers& layers) {
  for (const Side side : both_sides) {
    std::erase_if(layers[side],
                  [&](const Layer& layer) { return !counterparts.is_free(side, layer.node); });
  }
}

// Matches layers that all have the same operator and the same shape of weight.
void join_bucket(Counterparts& counterparts, Layers& layers) {
  const auto is_small = [&] {
    return layers[Reference].size() * layers[Candidate].size() <= most_comparisons;
  };
  join_same_module(counterparts, layers);
  drop_matched(counterparts, layers);
  if (!is_small()) join_in_order(counterparts, layers);
  drop_matched(counterparts, layers);
  if (!is_small()) return;
  join_mutual_best(counterparts, layers);
  drop_matched(counterparts, layers);
  std::deque<Fingerprint> copies;
  for (std::vector<Layer>& side : layers) {
    for (Layer& layer : side) {
      layer.fingerprint = &copies.emplace_back(with_unit_columns(*layer.fingerprint));
    }
  }
  join_mutual_best(counterparts, layers);
}

}  // namespace

bool was_rescaled(const Sides<const Fingerprint*>& weights, const Sides<bool>& applies) {
  for (const Side side : both_sides) {
    if (weights[side] == nullptr || (applies[side] && weights[side]->input_gains.empty())) {
      return false;
    }
  }
  if (weights[Reference]->shape != weights[Candidate]->shape) return false;
  // The weights are compared by angle, since one side may hold unscaled levels.
  Sides<Fingerprint> scaled{*weights[Reference], *weights[Candidate]};
  for (const Side side : both_sides) {
    for (std::size_t at = 0; applies[side] && at < scaled[side].elements.size(); ++at) {
      scaled[side].elements[at] *= scaled[side].input_gains[at % scaled[side].columns];
    }
  }
  const double apart = 1 - similarity(*weights[Reference], *weights[Candidate]);
  return apart > 1e-6 && 4 * (1 - similarity(scaled[Reference], scaled[Candidate])) < apart;
}

double similarity(const Fingerprint& a, const Fingerprint& b) {
  if (a.columns != b.columns || a.elements.size() != b.elements.size()) return 0;
  double total = 0;
  std::size_t rows = 0;
  for (std::size_t start = 0; start < a.elements.size(); start += a.columns) {
    double aa = 0;
    double ab = 0;
    double bb = 0;
    for (std::size_t at = start; at < start + a.columns; ++at) {
      const double x = a.elements[at];
      const double y = b.elements[at];
      aa += x * x;
      ab += x * y;
      bb += y * y;
    }
    // A dead channel, or one that quantization rounded to zero, says nothing.
    if (!std::isnormal(aa * bb)) continue;
    total += std::abs(ab) / std::sqrt(aa * bb);
    // Most comparisons are of unrelated weights, and four rows are enough to show that.
    if (++rows == 4 && total < 2) break;
  }
  return rows == 0 ? 0 : total / static_cast<double>(rows);
}

bool norm_was_dropped(const Fingerprint& unfolded, const Fingerprint& other) {
  if (unfolded.fold_gains.empty() || unfolded.elements.size() != other.elements.size()) {
    return false;
  }
  double unfolded_distance = 0;
  double folded = 0;
  for (std::size_t at = 0; at < other.elements.size(); ++at) {
    const double weight = unfolded.elements[at];
    unfolded_distance += std::pow(weight - other.elements[at], 2);
    folded +=
        std::pow((weight * unfolded.fold_gains[at / unfolded.columns]) - other.elements[at], 2);
  }
  return unfolded_distance * 4 < folded;
}

void match_by_weights(Counterparts& counterparts) {
  std::map<std::pair<std::string_view, std::vector<std::int64_t>>, Layers> buckets;
  for (const Side side : both_sides) {
    const MatchGraph& graph = counterparts.graph(side);
    for (const NodeId id : graph.order) {
      const auto found = graph.model.fingerprints.find(id);
      if (found == graph.model.fingerprints.end() || !counterparts.is_free(side, id) ||
          found->second.columns < fewest_columns) {
        continue;
      }
      buckets[{graph.nodes[id].info.canonical, found->second.shape}][side].push_back(
          {id, &found->second});
    }
  }
  for (auto& [key, layers] : buckets) join_bucket(counterparts, layers);
}

}  // namespace twinlens
