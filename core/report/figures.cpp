#include "core/report/figures.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace twinlens {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

// Indices that differ somewhere rank below exact results, though they have no SQNR.
std::pair<int, double> rank(const Measurement* measurement) {
  const std::optional<double> db = standing(measurement);
  if (db && *db < infinity) return {0, *db};
  if (measurement != nullptr && measurement->agreement.value_or(1) < 1) {
    return {1, measurement->agreement.value_or(1)};
  }
  if (measurement != nullptr && !measurement->problem.empty()) return {2, 0};
  return {db ? 3 : 4, 0};
}

}  // namespace

std::optional<double> standing(const Measurement* measurement) {
  if (measurement == nullptr) return std::nullopt;
  if (measurement->mismatched > 0) return -infinity;
  if (!measurement->sqnr) return std::nullopt;
  return standing(*measurement->sqnr);
}

double standing(const Sqnr& sqnr) { return sqnr.db.value_or(sqnr.exact ? infinity : -infinity); }

const Measurement* worst_result(std::span<const Result> results) {
  const Measurement* worst = nullptr;
  for (const Result& result : results) {
    if (result.measurement && (worst == nullptr || rank(&*result.measurement) < rank(worst))) {
      worst = &*result.measurement;
    }
  }
  return worst;
}

std::vector<std::size_t> worst_first(const Comparison& comparison) {
  std::vector<std::pair<int, double>> ranks;
  ranks.reserve(comparison.pairs.size());
  for (const Pair& pair : comparison.pairs) ranks.push_back(rank(worst_result(pair)));
  std::vector<std::size_t> order(ranks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t index) { return ranks[index]; });
  return order;
}

std::vector<const Pair*> pairs_by_node(const ModelInfo& model, const Comparison& comparison,
                                       Side side) {
  std::vector<const Pair*> pairs(model.nodes.size());
  for (const Pair& pair : comparison.pairs) {
    for (const std::size_t node : pair.nodes[side]) pairs[node] = &pair;
  }
  return pairs;
}

std::size_t steepest_drop(const Comparison& comparison) {
  const auto drop = [](const Pair& pair) { return pair.drop_db.value_or(0); };
  const auto steepest = std::ranges::max_element(comparison.pairs, {}, drop);
  if (steepest == comparison.pairs.end() || drop(*steepest) < 3) return none;
  return static_cast<std::size_t>(steepest - comparison.pairs.begin());
}

std::size_t sharp_parting(const Comparison& comparison) {
  constexpr double rounding_db = 100;
  constexpr double sharp_db = 30;
  for (std::size_t at = 0; at < comparison.pairs.size(); ++at) {
    const double db = standing(worst_result(comparison.pairs[at])).value_or(infinity);
    if (db < rounding_db) return db < sharp_db ? at : none;
  }
  return none;
}

void compute_drops(const ModelInfo& reference, Comparison& comparison) {
  const std::vector<const Pair*> owner = pairs_by_node(reference, comparison, Reference);
  for (Pair& pair : comparison.pairs) {
    double worst_input = infinity;
    bool all_known = true;
    for (const std::size_t node : pair.nodes[Reference]) {
      for (const PortInfo& input : reference.nodes[node].inputs) {
        const Pair* source = owner[input.node];
        if (source == &pair || reference.nodes[input.node].kind == NodeKind::Auxiliary) continue;
        all_known &= source != nullptr;
        if (source == nullptr) continue;
        worst_input = std::min(worst_input, standing(worst_result(*source)).value_or(infinity));
      }
    }
    const double drop = worst_input - standing(worst_result(pair)).value_or(infinity);
    if (all_known && std::isfinite(drop)) pair.drop_db = drop;
  }
}

}  // namespace twinlens
