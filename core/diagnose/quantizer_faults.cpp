#include "core/diagnose/quantizer_faults.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include <set>
#include "core/results/ranking.h"

namespace twinlens {
namespace {

constexpr double noisy_channel_db = 25;
constexpr double least_piece_ratio = 16;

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
  if (!is_stored(quantizer.kind)) {
    return channels.outliers.empty() ? std::nullopt : std::optional(Cause::OutlierChannels);
  }
  if (quantizer.granularity != Granularity::Tensor || channels.peak_ratio < 3) return std::nullopt;
  return Cause::PerTensorWeights;
}

bool only_passes_on(const NodeInfo& node) {
  return node.kind == NodeKind::Quantizer || node.metatype == Metatype::Reshaping ||
         node.metatype == Metatype::Identity || node.metatype == Metatype::Cast;
}

// The concatenation whose result the quantizer rounds, or null.
const NodeInfo* concatenation_before(const ModelInfo& model, const QuantizerInfo& quantizer) {
  const NodeInfo* node = &model.nodes[quantizer.nodes[0]];
  while (only_passes_on(*node) && !node->inputs.empty()) node = &model.nodes[node->inputs[0].node];
  return node->metatype == Metatype::Concatenation ? node : nullptr;
}

// The name of the last convolution or linear layer on the way to this pair, or else the pair's own.
std::string layer_before(const Comparison& comparison, const std::vector<std::size_t>& pair_of,
                         std::size_t pair) {
  const std::vector<NodeInfo>& nodes = comparison.model().nodes;
  for (std::size_t id = comparison.pairs()[pair].main_node(Candidate); !nodes[id].inputs.empty();
       id = nodes[id].inputs[0].node) {
    const Metatype metatype =
        pair_of[id] == none ? Metatype::Unknown : comparison.pairs()[pair_of[id]].metatype;
    if (metatype == Metatype::Convolution || metatype == Metatype::Linear) {
      return comparison.pairs()[pair_of[id]].name;
    }
  }
  return comparison.pairs()[pair].name;
}

// The pieces of a concatenation under the quantizer's scale, if the largest sets a step that is too
// coarse for the smallest.
std::optional<MixedPieces> mixed_pieces(const Comparison& comparison, std::size_t quantizer) {
  const ModelInfo& model = comparison.model();
  for (const std::size_t member : group_of(model, quantizer)) {
    const QuantizerInfo& info = model.quantizers[member];
    const NodeInfo* joined = is_stored(info.kind) ? nullptr : concatenation_before(model, info);
    if (joined == nullptr) continue;
    const std::vector<std::size_t> pair_of = pairs_by_node(model, comparison.structure, Candidate);
    std::vector<std::pair<double, std::size_t>> sizes;
    for (const PortInfo& input : joined->inputs) {
      const Measurement* piece = comparison.measurements.of_pair(pair_of[input.node]).activation();
      if (piece == nullptr || !piece->sums || piece->sums->signal <= 0) continue;
      sizes.emplace_back(std::sqrt(piece->sums->signal / static_cast<double>(piece->elements)),
                         pair_of[input.node]);
    }
    if (sizes.empty()) continue;
    const auto [small, large] = std::ranges::minmax(sizes);
    // Rounding adds noise of a step over the root of 12.
    const bool is_drowned =
        !info.grid ||
        20 * std::log10(small.first * std::sqrt(12) / info.grid->scale) < noisy_channel_db;
    if (is_drowned && large.first >= least_piece_ratio * small.first) {
      return MixedPieces{layer_before(comparison, pair_of, large.second),
                         layer_before(comparison, pair_of, small.second),
                         large.first / small.first};
    }
  }
  return std::nullopt;
}

// For each node, whether its result is added to attention scores, or is such scores.
std::vector<bool> nodes_before_softmax(const ModelInfo& model) {
  std::vector<bool> is_before(model.nodes.size());
  for (std::size_t id = model.nodes.size(); id-- > 0;) {
    const NodeInfo& node = model.nodes[id];
    const bool normalises =
        node.metatype == Metatype::Attention || node.canonical == "aten::softmax";
    const bool passes = only_passes_on(node) || node.metatype == Metatype::Arithmetic ||
                        node.metatype == Metatype::Indexing;
    if (!normalises && !(is_before[id] && passes)) continue;
    for (const PortInfo& input : node.inputs) is_before[input.node] = true;
  }
  return is_before;
}

// A mask's fill value is far below the scores, and the quantizer's range reaches down to it.
bool covers_a_mask(const QuantizerInfo& quantizer, const QuantizerFigures& figures) {
  constexpr double highest_fill = -50;
  const std::optional<ValueRange>& seen = figures.input_range;
  return seen && seen->low <= highest_fill && -seen->low > 8 * seen->high &&
         (!quantizer.grid || quantizer.grid->low() <= highest_fill);
}

// With a scale for each output channel, the median channel would have about 6 dB for each bit.
bool has_scales_on_another_axis(const QuantizerInfo& quantizer, const QuantizerFigures& figures) {
  const std::optional<int> bits = quantizer.bits();
  if (!quantizer.is_weight() || quantizer.granularity != Granularity::Channel || !bits ||
      is_floating(quantizer.dtype) || !figures.channels || !figures.channels->typical_db) {
    return false;
  }
  const double typical_db = *figures.channels->typical_db;
  // Scales that are merely too large would cost the large channels as much as the others.
  const bool suits_large_channels =
      sortable_db(if_any(figures.noise)).value_or(typical_db) >= typical_db + 6;
  return suits_large_channels && figures.channels->peak_ratio >= 3 && typical_db < (6 * *bits) - 18;
}

QuantizerEvidence evidence_of(const QuantizerFigures& figures, const Gain& gain) {
  QuantizerEvidence evidence{.clipped_share = figures.clipped_share.value_or(0),
                             .clipping_share = figures.clipping_share.value_or(0),
                             .levels_used = figures.levels_used,
                             .output_with = gain.with,
                             .output_without = gain.without,
                             .input_range = figures.input_range};
  if (figures.noise) evidence.own = figures.noise->mismatched > 0 ? Sqnr() : figures.noise->sqnr;
  if (const std::optional<Channels>& channels = figures.channels) {
    evidence.channel_count = channels->count;
    evidence.outliers = channels->outliers;
    evidence.peak_ratio = channels->peak_ratio;
    evidence.typical_db = channels->typical_db.value_or(0);
  }
  return evidence;
}

}  // namespace

double own_db(const Comparison& comparison, std::size_t quantizer) {
  return sortable_db(if_any(comparison.measurements.of_quantizer(quantizer).noise))
      .value_or(std::numeric_limits<double>::infinity());
}

std::vector<std::size_t> group_of(const ModelInfo& model, std::size_t quantizer) {
  std::vector<std::size_t> members{quantizer};
  const std::optional<std::size_t> group = model.quantizers[quantizer].group;
  for (std::size_t at = 0; group && at < model.quantizers.size(); ++at) {
    if (at != quantizer && model.quantizers[at].group == group) members.push_back(at);
  }
  return members;
}

std::optional<Cause> fault_of(const Comparison& comparison, std::size_t quantizer) {
  const QuantizerFigures& figures = comparison.measurements.of_quantizer(quantizer);
  const bool is_noisy = own_db(comparison, quantizer) < noisy_db;
  const bool clips = is_noisy && figures.clipping_share.value_or(0) > 0.5;
  if (!clips && mixed_pieces(comparison, quantizer)) return Cause::MixedRanges;
  if (figures.channels) {
    if (const auto cause =
            cause_in_channels(comparison.model().quantizers[quantizer], *figures.channels)) {
      return cause;
    }
  }
  if (!is_noisy) return std::nullopt;
  return clips ? Cause::Clipping : Cause::Resolution;
}

std::vector<std::optional<Cause>> common_faults(const Comparison& comparison) {
  const ModelInfo& model = comparison.model();
  const std::vector<bool> is_before_softmax = nodes_before_softmax(model);
  std::vector<std::optional<Cause>> faults(model.quantizers.size());
  for (std::size_t at = 0; at < faults.size(); ++at) {
    const QuantizerInfo& quantizer = model.quantizers[at];
    const QuantizerFigures& figures = comparison.measurements.of_quantizer(at);
    if (quantizer.mismatch) {
      faults[at] = Cause::ScaleMismatch;
    } else if (quantizer.grid && quantizer.grid->scale == 1 && quantizer.grid->zero_point == 0) {
      faults[at] = Cause::Uncalibrated;
    } else if (quantizer.is_bias() && figures.clipped_share.value_or(0) > 0) {
      faults[at] = Cause::BiasOverflow;
    } else if (!is_stored(quantizer.kind) && is_before_softmax[quantizer.nodes.back()] &&
               covers_a_mask(quantizer, figures)) {
      faults[at] = Cause::MaskInRange;
    } else if (has_scales_on_another_axis(quantizer, figures)) {
      faults[at] = Cause::WrongAxis;
    }
  }
  return faults;
}

Finding finding_for(const Comparison& comparison, Cause cause,
                    std::span<const std::size_t> quantizers, const Gain& gain) {
  const ModelInfo& model = comparison.model();
  QuantizerEvidence evidence =
      evidence_of(comparison.measurements.of_quantizer(quantizers[0]), gain);
  if (cause == Cause::MixedRanges) evidence.pieces = mixed_pieces(comparison, quantizers[0]);
  Finding finding{.cause = cause,
                  .quantizer = quantizers[0],
                  .gain_db = gain.db,
                  .output = gain.place.output,
                  .evidence = std::move(evidence),
                  .part = gain.place.part};
  const Diagnosis& diagnosis = comparison.diagnosis;
  const std::optional<MetricKind> kind = diagnosis.origin.objective.metric;
  if (const auto with = metric_at(diagnosis.sensitivity.baseline, gain.place.output);
      kind && with) {
    finding.metric = {*kind, *with, gain.metric_without};
  }
  std::set<std::size_t> named;
  for (const std::size_t quantizer : quantizers) {
    for (const std::size_t node : model.quantizers[quantizer].nodes) {
      if (named.insert(node).second) finding.nodes.push_back(model.nodes[node].name);
    }
  }
  return finding;
}

}  // namespace twinlens
