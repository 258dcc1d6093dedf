#include "core/results/ranking.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

namespace twinlens {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

// Lower is worse. Indices that differ somewhere rank below exact results, though they have no SQNR.
std::pair<int, double> rank(const Measurement* measurement) {
  const std::optional<double> db = sortable_db(measurement);
  if (db && *db < infinity) return {0, *db};
  if (measurement != nullptr && measurement->agreement.value_or(1) < 1) {
    return {1, measurement->agreement.value_or(1)};
  }
  if (measurement != nullptr && measurement->problem) return {2, 0};
  return {db ? 3 : 4, 0};
}

}  // namespace

double sortable_db(const Sqnr& sqnr) { return sqnr.db.value_or(sqnr.exact ? infinity : -infinity); }

std::optional<double> sortable_db(const Measurement* measurement) {
  if (measurement == nullptr) return std::nullopt;
  if (measurement->mismatched > 0) return -infinity;
  if (!measurement->sqnr) return std::nullopt;
  return sortable_db(*measurement->sqnr);
}

const Measurement& worst_part(const Measurement& output) {
  const Measurement* worst = &output;
  for (const Measurement& part : output.parts) {
    if (sortable_db(&part).value_or(infinity) < sortable_db(worst).value_or(-infinity)) {
      worst = &part;
    }
  }
  return *worst;
}

const Measurement* worst_result(std::span<const Measurement> results) {
  const Measurement* worst = nullptr;
  for (const Measurement& result : results) {
    const Measurement* own = &worst_part(result);
    if (worst == nullptr || rank(own) < rank(worst)) worst = own;
  }
  return worst;
}

std::vector<std::size_t> worst_first(const Comparison& comparison) {
  std::vector<std::pair<int, double>> ranks(comparison.pairs().size());
  for (std::size_t pair = 0; pair < ranks.size(); ++pair) {
    ranks[pair] = rank(worst_result(comparison.measurements.of_pair(pair)));
  }
  std::vector<std::size_t> order(ranks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t index) { return ranks[index]; });
  return order;
}

}  // namespace twinlens
