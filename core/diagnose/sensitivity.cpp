#include "core/diagnose/sensitivity.h"

#include <algorithm>
#include <map>
#include <set>

#include <cmath>
#include "core/results/ranking.h"

namespace twinlens {

SensitivityRuns::SensitivityRuns(const Structure& structure, bool isolate)
    : variants_(structure.model.quantizers.size()),
      group_variant_(variants_.size(), none),
      isolation_variant_(variants_.size(), none) {
  const std::vector<QuantizerInfo>& quantizers = structure.model.quantizers;
  std::map<std::size_t, std::size_t> variant_of_group;
  for (std::size_t at = 0; at < quantizers.size(); ++at) {
    variants_[at].quantizers[at] = {};
    const std::optional<std::size_t> group = quantizers[at].group;
    if (!group) continue;
    const auto [entry, is_new] = variant_of_group.try_emplace(*group, variants_.size());
    if (is_new) variants_.emplace_back();
    group_variant_[at] = entry->second;
    variants_[entry->second].quantizers[at] = {};
  }
  if (isolate) add_isolations(structure);
}

// A dynamic kernel's weight and the rounding of its input cannot always be parted, so they are
// active together.
void SensitivityRuns::add_isolations(const Structure& structure) {
  const std::vector<QuantizerInfo>& quantizers = structure.model.quantizers;
  const std::vector<std::size_t> pair_of = pairs_by_node(structure.model, structure, Candidate);
  std::set<std::size_t> kernel_pairs;
  for (const QuantizerInfo& quantizer : quantizers) {
    if (quantizer.kind == QuantizerKind::Kernel && quantizer.is_dynamic) {
      kernel_pairs.insert(pair_of[quantizer.nodes[0]]);
    }
  }
  const auto kernel_of = [&](const QuantizerInfo& quantizer) {
    const std::size_t pair = pair_of[quantizer.nodes[0]];
    return !quantizer.has_own_nodes() && kernel_pairs.contains(pair) ? pair : none;
  };
  for (std::size_t active = 0; active < quantizers.size(); ++active) {
    isolation_variant_[active] = variants_.size();
    ChangeSet& variant = variants_.emplace_back();
    const std::size_t kernel = kernel_of(quantizers[active]);
    for (std::size_t at = 0; at < quantizers.size(); ++at) {
      const bool stays = at == active || (kernel != none && kernel_of(quantizers[at]) == kernel);
      if (!stays) variant.quantizers[at] = {};
    }
  }
}

std::vector<QuantizerEffect> SensitivityRuns::effects(
    std::span<const OutputFigures> outputs) const {
  const auto of = [&](std::size_t variant) {
    return variant == none ? OutputFigures() : outputs[variant];
  };
  std::vector<QuantizerEffect> effects(group_variant_.size());
  for (std::size_t at = 0; at < effects.size(); ++at) {
    effects[at] = {of(at), of(group_variant_[at]), of(isolation_variant_[at])};
  }
  return effects;
}

double bounded_db(const Sqnr& sqnr) {
  constexpr double exact_db = 140;
  return std::clamp(sortable_db(sqnr), -exact_db, exact_db);
}

std::optional<Gain> gain_at(const OutputFigures& baseline, const OutputFigures& changed,
                            const OutputPlace& place) {
  const std::optional<Sqnr> with = sqnr_at(baseline, place);
  const std::optional<Sqnr> without = sqnr_at(changed, place);
  if (!with || !without) return std::nullopt;
  Gain gain{place, bounded_db(*without) - bounded_db(*with), *with, *without,
            metric_at(changed, place.output)};
  // Small errors in logits make a divergence in proportion to their power, so a decibel means the
  // same for both.
  const std::optional<double> before = baseline[place.output].kl_divergence;
  const std::optional<double> after = changed[place.output].kl_divergence;
  constexpr double least_divergence = 1e-14;
  if (before && after) {
    gain.db = 10 * std::log10((*before + least_divergence) / (*after + least_divergence));
  }
  return gain;
}

std::vector<Gain> gains_in(const Diagnosis& diagnosis, const OutputFigures& changed) {
  const OutputFigures& baseline = diagnosis.sensitivity.baseline;
  std::vector<Gain> gains;
  const auto add = [&](const OutputPlace& place) {
    if (const std::optional<Gain> gain = gain_at(baseline, changed, place)) gains.push_back(*gain);
  };
  for (std::size_t output = 0; output < baseline.size(); ++output) {
    if (diagnosis.origin.objective.output.value_or(output) != output) continue;
    add({output});
    for (std::size_t part = 0; part < baseline[output].parts.size(); ++part) add({output, part});
  }
  std::ranges::stable_sort(gains, std::greater(), &Gain::db);
  return gains;
}

std::vector<Gain> gains_of(const Diagnosis& diagnosis, std::size_t quantizer) {
  const QuantizerEffect& effect = diagnosis.sensitivity.of_quantizer(quantizer);
  const std::vector<Gain> gains = gains_in(diagnosis, effect.without_group);
  return gains.empty() ? gains_in(diagnosis, effect.without) : gains;
}

std::optional<double> gain_of(const Diagnosis& diagnosis, std::size_t quantizer) {
  const std::vector<Gain> gains = gains_of(diagnosis, quantizer);
  return gains.empty() ? std::nullopt : std::optional(gains[0].db);
}

}  // namespace twinlens
