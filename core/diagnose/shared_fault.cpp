#include "core/diagnose/shared_fault.h"

#include <algorithm>
#include <map>
#include <set>

#include <cmath>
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

// What bypassing the quantizer gains at this place, or is estimated to if no run has shown it.
double likely_gain(const Diagnosis& diagnosis, std::size_t quantizer, const OutputPlace& place) {
  const std::vector<Gain> gains = gains_of(diagnosis, quantizer);
  if (const auto found = std::ranges::find(gains, place, &Gain::place); found != gains.end()) {
    return found->db;
  }
  const double share = diagnosis.sensitivity.of_quantizer(quantizer).estimated_share.value_or(0);
  return -10 * std::log10(1 - std::min(share, 0.5));
}

Set by_gain(Set order, const std::vector<double>& gains) {
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t at) { return gains[at]; });
  return order;
}

// Ever larger sets of the first quantizers of one order, and the gains of those that were run.
struct Ladder {
  Set order;
  std::set<std::size_t> sizes;
  std::map<std::size_t, Gain> gains;

  Set first(std::size_t count) const {
    return {order.begin(), order.begin() + static_cast<std::ptrdiff_t>(count)};
  }

  // The smallest size that is known to gain enough, or `none`.
  std::size_t smallest_with(double enough) const {
    const auto found =
        std::ranges::find_if(gains, [&](const auto& each) { return each.second.db >= enough; });
    return found == gains.end() ? none : found->first;
  }

  // The middle one of the sizes under `limit` that are larger than any known to fall short.
  std::size_t next_size(double enough, std::size_t limit) const {
    std::vector<std::size_t> open;
    for (auto size = sizes.begin(); size != sizes.end() && *size < limit; ++size) {
      const auto known = gains.find(*size);
      if (known == gains.end()) open.push_back(*size);
      if (known != gains.end() && known->second.db < enough) open.clear();
    }
    return open.empty() ? none : open[open.size() / 2];
  }
};

// A third of any model's quantizers make much of its noise, so larger sets, and any set in a model
// whose output is not low, hold only noisy ones.
std::vector<Ladder> ladders_for(const Comparison& comparison, const std::vector<double>& gains,
                                bool is_low) {
  Ladder noisiest{by_noise(comparison)};
  Ladder costliest{by_gain(noisiest.order, gains)};
  const auto count_below = [&](double db) {
    return static_cast<std::size_t>(std::ranges::count_if(
        noisiest.order, [&](std::size_t at) { return own_db(comparison, at) < db; }));
  };
  const std::size_t noisy = count_below(noisy_db);
  for (const std::size_t count : {count_below(very_noisy_db), noisy}) {
    if (count > 1 && 2 * count <= noisiest.order.size()) noisiest.sizes.insert(count);
  }
  for (std::size_t count = 2; 3 * count <= noisiest.order.size(); count += (count + 1) / 2) {
    if (is_low || count < noisy) noisiest.sizes.insert(count);
    if (is_low) costliest.sizes.insert(count);
  }
  std::vector ladders{costliest, noisiest};
  std::erase_if(ladders, [](const Ladder& ladder) { return ladder.sizes.empty(); });
  return ladders;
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

std::optional<Finding> smallest_set(const Comparison& comparison, const OutputPlace& place,
                                    const std::vector<double>& gains, const RunTrials& run) {
  const Diagnosis& diagnosis = comparison.diagnosis;
  const bool is_low =
      sortable_db(sqnr_at(diagnosis.sensitivity.baseline, place).value_or(Sqnr())) < low_output_db;
  std::vector<Ladder> ladders = ladders_for(comparison, gains, is_low);
  const auto measure = [&](Ladder& ladder, std::size_t size) {
    const OutputFigures outputs = run({bypassing(comparison.model(), ladder.first(size))}).at(0);
    return (ladder.gains[size] =
                gain_at(diagnosis.sensitivity.baseline, outputs, place).value_or(Gain()))
        .db;
  };
  double enough = is_low ? least_gain_db : 2 * least_gain_db;
  for (Ladder& ladder : ladders) {
    enough = std::max(enough, measure(ladder, *ladder.sizes.rbegin()) - least_gain_db);
  }
  // A larger set gains more, so the smallest that gains enough is found by halving.
  const Ladder* best = nullptr;
  std::size_t size = none;
  for (Ladder& ladder : ladders) {
    const auto next = [&] {
      return ladder.next_size(
          enough, std::min(size == none ? none : size + 1, ladder.smallest_with(enough)));
    };
    for (std::size_t count = next(); count != none; count = next()) measure(ladder, count);
    if (const std::size_t own = ladder.smallest_with(enough); own != none && own <= size) {
      best = &ladder;
      size = own;
    }
  }
  if (best == nullptr) return std::nullopt;
  const Set set = best->first(size);
  Finding finding = finding_for(comparison, Cause::Shared, set, best->gains.at(size));
  finding.members = set;
  std::get<QuantizerEvidence>(finding.evidence).common_cause = common_cause(comparison, set);
  return finding;
}

}  // namespace

std::optional<Finding> blame_shared_fault(const Comparison& comparison, const OutputPlace& place,
                                          const RunTrials& run) {
  constexpr std::size_t largest_checked_set = 8;
  const Diagnosis& diagnosis = comparison.diagnosis;
  std::vector<double> gains(comparison.model().quantizers.size());
  for (std::size_t at = 0; at < gains.size(); ++at) gains[at] = likely_gain(diagnosis, at, place);
  std::optional<Finding> finding = smallest_set(comparison, place, gains, run);
  if (!finding || finding->members.size() > largest_checked_set) return finding;
  // In a small set, each member counts. So estimates near its edge give way to measured gains.
  const Set order = by_gain(by_noise(comparison), gains);
  Set estimated;
  std::vector<Trial> trials;
  for (const std::size_t at :
       std::span(order).first(std::min(order.size(), 2 * finding->members.size()))) {
    if (gain_of(diagnosis, at)) continue;
    estimated.push_back(at);
    trials.push_back(bypassing(comparison.model(), Set{at}));
  }
  if (trials.empty()) return finding;
  const std::vector<OutputFigures> outputs = run(trials);
  for (std::size_t at = 0; at < estimated.size(); ++at) {
    gains[estimated[at]] =
        gain_at(diagnosis.sensitivity.baseline, outputs[at], place).value_or(Gain()).db;
  }
  if (by_gain(order, gains) == order) return finding;
  const std::optional<Finding> better = smallest_set(comparison, place, gains, run);
  return better ? better : finding;
}

}  // namespace twinlens
