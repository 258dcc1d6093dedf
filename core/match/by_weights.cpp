#include "core/match/by_weights.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

namespace twinlens {
namespace {

// Four-bit quantization keeps about 0.99; unrelated rows of 9 elements reach about 0.3.
constexpr double same_weights = 0.9;
constexpr double clear_lead = 0.02;
// Shorter rows are parallel too often by chance.
constexpr std::size_t fewest_columns = 3;

struct Layer {
  NodeId node;
  const Fingerprint* fingerprint;
};

using Layers = Sides<std::vector<Layer>>;

struct Best {
  double score = 0;
  double runner_up = 0;
  std::size_t index = none;

  void offer(double offered, std::size_t at) {
    runner_up = std::max(runner_up, std::min(score, offered));
    if (offered <= score) return;
    score = offered;
    index = at;
  }

  bool is_clear() const { return score >= same_weights && score - runner_up >= clear_lead; }
};

// The usual case, settled without comparing all with all: the same call of the same module has the
// same weights.
void join_namesakes(Counterparts& counterparts, const Layers& layers) {
  std::unordered_map<std::string_view, Layers> by_module;
  for (const Side side : both_sides) {
    for (const Layer& layer : layers[side]) {
      by_module[counterparts.graph(side).node(layer.node).module][side].push_back(layer);
    }
  }
  for (const auto& [module, calls] : by_module) {
    if (module.empty() || calls[Reference].size() != calls[Candidate].size()) continue;
    for (std::size_t call = 0; call < calls[Reference].size(); ++call) {
      const Layer& a = calls[Reference][call];
      const Layer& b = calls[Candidate][call];
      if (similarity(*a.fingerprint, *b.fingerprint) >= 1 - clear_lead) {
        counterparts.join(a.node, b.node, Evidence::Weights);
      }
    }
  }
}

void join_mutual_best(Counterparts& counterparts, const Layers& layers) {
  std::vector<Best> for_reference(layers[Reference].size());
  std::vector<Best> for_candidate(layers[Candidate].size());
  for (std::size_t a = 0; a < for_reference.size(); ++a) {
    for (std::size_t b = 0; b < for_candidate.size(); ++b) {
      const double score =
          similarity(*layers[Reference][a].fingerprint, *layers[Candidate][b].fingerprint);
      for_reference[a].offer(score, b);
      for_candidate[b].offer(score, a);
    }
  }
  for (std::size_t a = 0; a < for_reference.size(); ++a) {
    const Best& best = for_reference[a];
    if (best.is_clear() && for_candidate[best.index].is_clear() &&
        for_candidate[best.index].index == a) {
      counterparts.join(layers[Reference][a].node, layers[Candidate][best.index].node,
                        Evidence::Weights);
    }
  }
}

}  // namespace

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
    // Most comparisons are of unrelated weights, which a few rows give away.
    if (++rows == 4 && total < 2) break;
  }
  return rows == 0 ? 0 : total / static_cast<double>(rows);
}

bool norm_was_dropped(const Fingerprint& unfolded, const Fingerprint& other) {
  if (unfolded.fold_gains.empty() || unfolded.elements.size() != other.elements.size()) {
    return false;
  }
  double as_it_stands = 0;
  double folded = 0;
  for (std::size_t at = 0; at < other.elements.size(); ++at) {
    const double weight = unfolded.elements[at];
    as_it_stands += std::pow(weight - other.elements[at], 2);
    folded +=
        std::pow((weight * unfolded.fold_gains[at / unfolded.columns]) - other.elements[at], 2);
  }
  return as_it_stands * 4 < folded;
}

void match_by_weights(Counterparts& counterparts) {
  std::map<std::string, Layers> buckets;
  for (const Side side : both_sides) {
    const Skeleton& skeleton = counterparts.graph(side);
    for (const NodeId id : skeleton.order) {
      const auto found = skeleton.model.fingerprints.find(id);
      if (found == skeleton.model.fingerprints.end() || found->second.columns < fewest_columns) {
        continue;
      }
      const std::string key = skeleton.joints[id].info.canonical + ' ' + found->second.shape;
      buckets[key][side].push_back({id, &found->second});
    }
  }
  for (auto& [key, layers] : buckets) {
    join_namesakes(counterparts, layers);
    for (const Side side : both_sides) {
      std::erase_if(layers[side],
                    [&](const Layer& layer) { return !counterparts.is_free(side, layer.node); });
    }
    join_mutual_best(counterparts, layers);
  }
}

}  // namespace twinlens
