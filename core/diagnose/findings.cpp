#include "core/diagnose/findings.h"

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>

#include "core/diagnose/sensitivity.h"
#include "core/results/ranking.h"

namespace twinlens {
namespace {

constexpr double least_gain_db = 3;
// A well-calibrated eight-bit quantizer has an SQNR of 35 to 45 dB.
constexpr double noisy_db = 30;
constexpr double noisy_channel_db = 25;
constexpr double bad_output_db = 20;
constexpr double least_unquantized_share = 0.1;
constexpr std::size_t most_named_nodes = 12;

// The quantizer's own SQNR; infinity if it was not measured.
double own_db(const QuantizerFigures& figures) {
  return sortable_db(if_any(figures.noise)).value_or(std::numeric_limits<double>::infinity());
}

// The share of the quantizer's range that the values fill.
double range_used(const QuantizerInfo& quantizer, const Channels& channels) {
  if (!quantizer.grid) return 1;
  return (std::ranges::max(channels.high) - std::ranges::min(channels.low)) /
         (quantizer.grid->high() - quantizer.grid->low());
}

// A few large channels explain the noise only if they, and not the calibration, set the range.
std::optional<Cause> cause_in_channels(const QuantizerInfo& quantizer, const Channels& channels) {
  if (channels.typical_db.value_or(noisy_channel_db) >= noisy_channel_db ||
      range_used(quantizer, channels) < 0.25) {
    return std::nullopt;
  }
  if (!quantizer.is_weight()) {
    return channels.outliers.empty() ? std::nullopt : std::optional(Cause::OutlierChannels);
  }
  if (quantizer.granularity != Granularity::Tensor || channels.peak_ratio < 3) return std::nullopt;
  return Cause::PerTensorWeights;
}

// What is wrong with a quantizer that costs this gain, if anything is.
std::optional<Cause> cause_of(const QuantizerInfo& quantizer, const QuantizerFigures& figures,
                              const Gain& gain) {
  if (figures.channels) {
    if (const auto cause = cause_in_channels(quantizer, *figures.channels)) return cause;
  }
  if (own_db(figures) < noisy_db) {
    return figures.clipping_share.value_or(0) > 0.5 ? Cause::Clipping : Cause::Resolution;
  }
  return sortable_db(gain.with) < bad_output_db ? std::optional(Cause::Sensitive) : std::nullopt;
}

QuantizerEvidence evidence_of(const QuantizerFigures& figures, const Gain& gain) {
  QuantizerEvidence evidence{.clipped_share = figures.clipped_share.value_or(0),
                             .clipping_share = figures.clipping_share.value_or(0),
                             .levels_used = figures.levels_used,
                             .output_with = gain.with,
                             .output_without = gain.without};
  if (figures.noise) evidence.own = figures.noise->mismatched > 0 ? Sqnr() : figures.noise->sqnr;
  if (const std::optional<Channels>& channels = figures.channels) {
    evidence.channel_count = channels->count;
    evidence.outliers = channels->outliers;
    evidence.peak_ratio = channels->peak_ratio;
    evidence.typical_db = channels->typical_db.value_or(0);
  }
  return evidence;
}

// Blames the quantizer at the output where it costs most and has a cause.
std::optional<Finding> blame(const Comparison& comparison, std::size_t quantizer) {
  const QuantizerFigures& figures = comparison.measurements.of_quantizer(quantizer);
  for (const Gain& gain : gains_of(comparison.diagnosis, quantizer)) {
    if (gain.db < least_gain_db) break;
    if (const auto cause = cause_of(comparison.model().quantizers[quantizer], figures, gain)) {
      return Finding{.cause = *cause,
                     .quantizer = quantizer,
                     .gain_db = gain.db,
                     .output = gain.output,
                     .evidence = evidence_of(figures, gain)};
    }
  }
  return std::nullopt;
}

// The sets of quantizers that gain enough, each with its noisiest member first. A group is bypassed
// as one, and so are all quantizers inside one kernel, which then have the same gain.
std::vector<std::vector<std::size_t>> suspects_in(const Comparison& comparison) {
  const ModelInfo& model = comparison.model();
  const std::vector<std::size_t> pair_of = pairs_by_node(model, comparison.structure, Candidate);
  std::map<std::tuple<std::size_t, std::size_t, double>, std::vector<std::size_t>> sets;
  for (std::size_t at = 0; at < model.quantizers.size(); ++at) {
    const QuantizerInfo& quantizer = model.quantizers[at];
    const std::size_t pair = pair_of[quantizer.nodes[0]];
    const double gain = gain_of(comparison.diagnosis, at).value_or(0);
    if (gain < least_gain_db || comparison.measurements.of_pair(pair).is_doubtful) continue;
    const bool goes_by_pair = !quantizer.group && pair != none;
    sets[{goes_by_pair ? pair : none, goes_by_pair ? none : quantizer.group.value_or(at), gain}]
        .push_back(at);
  }
  std::vector<std::vector<std::size_t>> suspects;
  for (auto& [key, members] : sets) {
    std::ranges::stable_sort(members, {}, [&](std::size_t member) {
      return own_db(comparison.measurements.of_quantizer(member));
    });
    suspects.push_back(std::move(members));
  }
  return suspects;
}

std::vector<std::string> node_names(const ModelInfo& model,
                                    const std::vector<std::size_t>& quantizers) {
  std::vector<std::string> names;
  for (const std::size_t quantizer : quantizers) {
    for (const std::size_t node : model.quantizers[quantizer].nodes) {
      const std::string& name = model.nodes[node].name;
      if (names.size() < most_named_nodes && std::ranges::count(names, name) == 0) {
        names.push_back(name);
      }
    }
  }
  return names;
}

std::optional<Finding> first_non_finite(const Comparison& comparison) {
  for (std::size_t pair = 0; pair < comparison.pairs().size(); ++pair) {
    const Measurement* worst = worst_result(comparison.measurements.of_pair(pair));
    if (worst == nullptr || worst->mismatched == 0) continue;
    const NodeInfo& node = comparison.model().nodes[comparison.pairs()[pair].main_node(Candidate)];
    const bool is_half = !node.results.empty() && node.results[0].dtype() == DType::Float16;
    return Finding{.cause = is_half ? Cause::Overflow : Cause::NonFinite,
                   .nodes = {node.name},
                   .evidence = NonFiniteEvidence{pair, worst->mismatched}};
  }
  return std::nullopt;
}

// Large float layers are worth naming only in a model whose other weights are quantized.
void add_unquantized(const Comparison& comparison, std::vector<Finding>& findings) {
  const ModelInfo& model = comparison.model();
  std::vector<bool> is_quantized(model.nodes.size());
  for (const QuantizerInfo& quantizer : model.quantizers) {
    if (quantizer.is_weight()) is_quantized[quantizer.nodes[0]] = true;
  }
  if (std::ranges::count(is_quantized, true) == 0) return;
  for (std::size_t pair = 0; pair < comparison.pairs().size(); ++pair) {
    const std::size_t id = comparison.pairs()[pair].main_node(Candidate);
    const NodeInfo& node = model.nodes[id];
    if (is_quantized[id] || !comparison.pairs()[pair].weight || node.weights.empty()) continue;
    const TensorInfo& weight = node.weights[0];
    if (is_floating(weight.dtype()) &&
        static_cast<double>(weight.bytes()) >=
            least_unquantized_share * static_cast<double>(model.weight_bytes)) {
      Finding& finding = findings.emplace_back(Cause::Unquantized, std::vector{node.name});
      finding.evidence = SizeEvidence{pair, weight.dtype(), weight.bytes()};
    }
  }
}

}  // namespace

std::vector<Finding> find_causes(const Comparison& comparison) {
  std::vector<Finding> findings;
  if (comparison.structure.unrelated) return findings;
  for (const std::vector<std::size_t>& members : suspects_in(comparison)) {
    if (std::optional<Finding> finding = blame(comparison, members[0])) {
      finding->nodes = node_names(comparison.model(), members);
      findings.push_back(std::move(*finding));
    }
  }
  std::ranges::stable_sort(findings, std::greater(), &Finding::gain_db);
  if (auto finding = first_non_finite(comparison)) {
    findings.insert(findings.begin(), std::move(*finding));
  }
  add_unquantized(comparison, findings);
  return findings;
}

std::optional<std::size_t> finding_on(const Comparison& comparison, std::size_t quantizer) {
  const std::vector<QuantizerInfo>& all = comparison.model().quantizers;
  const std::vector<Finding>& findings = comparison.diagnosis.findings;
  for (std::size_t at = 0; at < findings.size(); ++at) {
    const std::optional<std::size_t> blamed = findings[at].quantizer;
    if (blamed &&
        all[*blamed].group.value_or(*blamed) == all[quantizer].group.value_or(quantizer)) {
      return at;
    }
  }
  return std::nullopt;
}

bool gains_without_cause(const Comparison& comparison, std::size_t quantizer) {
  return gain_of(comparison.diagnosis, quantizer).value_or(0) >= least_gain_db &&
         comparison.measurements.of_quantizer(quantizer).noise && !blame(comparison, quantizer);
}

}  // namespace twinlens
