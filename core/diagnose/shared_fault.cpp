#include "core/diagnose/shared_fault.h"

#include <algorithm>
#include <map>
#include <set>

#include <numeric>
#include "core/diagnose/quantizer_faults.h"
#include "core/results/ranking.h"

namespace twinlens {
namespace {

using Set = std::vector<std::size_t>;

constexpr double very_noisy_db = 20;

// One quantizer for each group, the noisiest first.
Set by_noise(const Comparison& comparison) {
  const std::vector<QuantizerInfo>& quantizers = comparison.model().quantizers;
  Set order(quantizers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t at) { return own_db(comparison, at); });
  std::set<std::size_t> groups;
  std::erase_if(order, [&](std::size_t at) {
    return !groups.insert(quantizers[at].group.value_or(at)).second;
  });
  return order;
}

double gain_among(const std::vector<Gain>& gains, const OutputPlace& place) {
  const auto found = std::ranges::find(gains, place, &Gain::place);
  return found == gains.end() ? 0 : found->db;
}

// The sets to try, the smallest first. A third of any model's quantizers make much of its noise, so
// larger sets, and any set in a model whose output is not low, hold only noisy ones.
std::vector<Set> sets_to_try(const Comparison& comparison, const OutputPlace& place, bool is_low) {
  const Set noisiest = by_noise(comparison);
  Set costliest = noisiest;
  std::ranges::stable_sort(costliest, std::greater(), [&](std::size_t at) {
    return gain_among(gains_of(comparison.diagnosis, at), place);
  });
  std::set<std::set<std::size_t>> seen;
  std::vector<Set> sets;
  const auto add = [&](const Set& order, std::size_t count) {
    const std::span set = std::span(order).first(count);
    if (count > 1 && seen.emplace(set.begin(), set.end()).second) {
      sets.emplace_back(set.begin(), set.end());
    }
  };
  const auto count_below = [&](double db) {
    return static_cast<std::size_t>(std::ranges::count_if(
        noisiest, [&](std::size_t at) { return own_db(comparison, at) < db; }));
  };
  const std::size_t noisy = count_below(noisy_db);
  for (const std::size_t count : {count_below(very_noisy_db), noisy}) {
    if (2 * count <= noisiest.size()) add(noisiest, count);
  }
  for (std::size_t count = 2; 3 * count <= noisiest.size(); count += (count + 1) / 2) {
    if (is_low || count < noisy) add(noisiest, count);
    if (is_low) add(costliest, count);
  }
  std::ranges::stable_sort(sets, {}, &Set::size);
  return sets;
}

// The fault that at least two thirds of the set have.
std::optional<Cause> common_cause(const Comparison& comparison, const Set& set) {
  std::map<std::optional<Cause>, std::size_t> counts;
  for (const std::size_t at : set) {
    const std::optional<Cause> fault = fault_of(comparison, at);
    if (3 * ++counts[fault] >= 2 * set.size()) return fault;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Finding> blame_shared_fault(const Comparison& comparison, const OutputPlace& place,
                                          const RunTrials& run) {
  const Diagnosis& diagnosis = comparison.diagnosis;
  const bool is_low =
      sortable_db(sqnr_at(diagnosis.sensitivity.baseline, place).value_or(Sqnr())) < low_output_db;
  const std::vector<Set> sets = sets_to_try(comparison, place, is_low);
  std::vector<Trial> trials;
  trials.reserve(sets.size());
  for (const Set& set : sets) trials.push_back(bypassing(comparison.model(), set));
  std::vector<Gain> gains;
  for (const OutputFigures& outputs : run(trials)) {
    gains.push_back(gain_at(diagnosis.sensitivity.baseline, outputs, place).value_or(Gain()));
  }
  if (gains.empty()) return std::nullopt;
  const double enough = std::max(std::ranges::max(gains, {}, &Gain::db).db - least_gain_db,
                                 is_low ? least_gain_db : 2 * least_gain_db);
  for (std::size_t at = 0; at < sets.size(); ++at) {
    if (gains[at].db < enough) continue;
    Finding finding = finding_for(comparison, Cause::Shared, sets[at], gains[at]);
    finding.members = sets[at];
    std::get<QuantizerEvidence>(finding.evidence).common_cause = common_cause(comparison, sets[at]);
    return finding;
  }
  return std::nullopt;
}

}  // namespace twinlens
