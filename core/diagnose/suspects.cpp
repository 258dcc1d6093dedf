#include "core/diagnose/suspects.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "core/diagnose/objective.h"
#include "core/diagnose/quantizer_faults.h"
#include "core/results/ranking.h"

namespace twinlens {
namespace {

using UnitSet = std::vector<Unit>;

constexpr double clearing_gain_db = 2;
constexpr std::size_t most_tried_alone = 4;
constexpr double least_share_alone = 0.15;
constexpr double share_of_a_set = 0.27;  // Bypassing so much of the noise gains 1.4 dB.

// The units in running order. Where no output is low, a finding needs a fault in the quantizer.
UnitSet units_to_blame(const Comparison& comparison) {
  const std::vector<QuantizerInfo>& quantizers = comparison.model().quantizers;
  const Diagnosis& diagnosis = comparison.diagnosis;
  const bool is_low =
      sortable_db(worst_judged(diagnosis.sensitivity.baseline,
                               judged_outputs(diagnosis.origin.objective,
                                              comparison.measurements.outputs))) < low_output_db;
  std::map<std::size_t, Unit> by_first;
  for (std::size_t at = 0; at < quantizers.size(); ++at) {
    by_first[quantizers[at].group.value_or(at)].push_back(at);
  }
  UnitSet units;
  for (auto& [first, unit] : by_first) {
    const auto has_fault = [&](std::size_t at) { return fault_of(comparison, at).has_value(); };
    if (is_low || std::ranges::any_of(unit, has_fault)) units.push_back(std::move(unit));
  }
  std::ranges::stable_sort(units, {},
                           [&](const Unit& unit) { return quantizers[unit[0]].nodes[0]; });
  return units;
}

class SuspectSearch {
 public:
  explicit SuspectSearch(const Comparison& comparison) : comparison_(comparison) {}

  std::vector<Unit> run(const RunVariants& run) const {
    std::vector<Unit> suspects;
    for (std::vector<UnitSet> sets = first_sets(); !sets.empty();) {
      std::vector<ChangeSet> variants;
      for (const UnitSet& set : sets) {
        if (set.size() == 1) suspects.push_back(set[0]);
        if (set.size() > 1) variants.push_back(bypassing_units(set));
      }
      std::erase_if(sets, [](const UnitSet& set) { return set.size() < 2; });
      const std::vector<OutputFigures> outputs = run(variants);
      std::vector<UnitSet> next;
      for (std::size_t at = 0; at < sets.size(); ++at) {
        const std::vector<Gain> gains = gains_in(comparison_.diagnosis, outputs[at]);
        if (gains.empty() || gains[0].db >= clearing_gain_db) split(sets[at], 2, next);
      }
      sets = std::move(next);
    }
    return suspects;
  }

 private:
  double share_of(const Unit& unit) const {
    return std::accumulate(unit.begin(), unit.end(), 0.0, [&](double sum, std::size_t at) {
      return sum + comparison_.diagnosis.sensitivity.of_quantizer(at).estimated_share.value_or(0);
    });
  }

  double share_of(const UnitSet& set) const {
    return std::accumulate(set.begin(), set.end(), 0.0,
                           [&](double sum, const Unit& unit) { return sum + share_of(unit); });
  }

  // Cuts the set into stretches of about equal estimated noise, and not too unequal length.
  void split(const UnitSet& set, std::size_t pieces, std::vector<UnitSet>& sets) const {
    const double total = share_of(set);
    const double least = (total > 0 ? total / 4 : 1) / static_cast<double>(set.size());
    const double each =
        (total + (least * static_cast<double>(set.size()))) / static_cast<double>(pieces);
    double filled = 0;
    sets.emplace_back();
    for (const Unit& unit : set) {
      const double weight = share_of(unit) + least;
      if (!sets.back().empty() && filled + (weight / 2) > each) {
        sets.emplace_back();
        filled -= each;
      }
      sets.back().push_back(unit);
      filled += weight;
    }
  }

  std::vector<UnitSet> first_sets() const {
    UnitSet rest = units_to_blame(comparison_);
    const bool has_estimates = comparison_.diagnosis.sensitivity.screen == Screen::Gradients;
    const auto rank = [&](const Unit& unit) {
      return has_estimates ? -share_of(unit) : own_db(comparison_, unit[0]);
    };
    std::vector<UnitSet> sets;
    while (!rest.empty() && sets.size() < most_tried_alone) {
      const auto best = std::ranges::min_element(rest, {}, rank);
      if (!sets.empty() && share_of(*best) < least_share_alone) break;
      sets.push_back({*best});
      rest.erase(best);
    }
    if (!rest.empty()) {
      const double pieces = has_estimates ? std::ceil(share_of(rest) / share_of_a_set) : 1;
      split(rest, static_cast<std::size_t>(std::clamp(pieces, 1.0, 4.0)), sets);
    }
    return sets;
  }

  const Comparison& comparison_;
};

// The jackknife's standard error, for a figure and then its values with each sample left out.
double standard_error(const std::vector<double>& values) {
  const std::span left_out = std::span(values).subspan(1);
  const auto count = static_cast<double>(left_out.size());
  const double mean = std::accumulate(left_out.begin(), left_out.end(), 0.0) / count;
  double squares = 0;
  for (const double value : left_out) squares += (value - mean) * (value - mean);
  return std::sqrt(squares * (count - 1) / count);
}

}  // namespace

ChangeSet bypassing_units(std::span<const Unit> units) {
  ChangeSet changes;
  for (const Unit& unit : units) {
    for (const std::size_t quantizer : unit) changes.quantizers[quantizer] = {};
  }
  return changes;
}

std::vector<Unit> find_suspects(const Comparison& comparison, const RunVariants& run) {
  return SuspectSearch(comparison).run(run);
}

void record_bypasses(std::span<const Unit> units, std::span<const OutputFigures> outputs,
                     const ModelInfo& model, Sensitivity& sensitivity) {
  for (std::size_t at = 0; at < units.size(); ++at) {
    for (const std::size_t quantizer : units[at]) {
      QuantizerEffect& effect = sensitivity.quantizers.at(quantizer);
      (model.quantizers[quantizer].group ? effect.without_group : effect.without) = outputs[at];
    }
  }
}

bool is_undecided(std::span<const std::vector<double>> gains) {
  constexpr double errors_apart = 3;
  for (const std::vector<double>& own : gains) {
    // A few samples may agree by luck, so their spread is not trusted to be small.
    const double least_error = 0.5 / std::sqrt(static_cast<double>(own.size() - 1));
    if (std::abs(own[0] - least_gain_db) <
        errors_apart * std::max(standard_error(own), least_error)) {
      return true;
    }
    for (const std::vector<double>& other : gains) {
      if (other[0] < least_gain_db || other[0] >= own[0]) continue;
      std::vector<double> lead(own.size());
      std::ranges::transform(own, other, lead.begin(), std::minus());
      if (lead[0] < errors_apart * standard_error(lead)) return true;
    }
  }
  return false;
}

}  // namespace twinlens
