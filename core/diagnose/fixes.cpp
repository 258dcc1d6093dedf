#include "core/diagnose/fixes.h"

#include <algorithm>
#include <cmath>

#include "core/diagnose/low_precision.h"
#include "core/diagnose/objective.h"
#include "core/diagnose/quantizer_faults.h"
#include "core/results/ranking.h"

namespace twinlens {
namespace {

constexpr std::size_t most_fixed = 5;
// A cheaper fix is preferred while it comes this close to the best, or makes the output this good.
constexpr double close_db = 6;
constexpr double good_db = 40;

// The range widened to three digits, so that the user can type exactly what was measured.
ValueRange in_three_digits(const ValueRange& range) {
  const double scale = std::pow(10, 2 - std::floor(std::log10(std::max(-range.low, range.high))));
  return {std::floor(range.low * scale) / scale, std::ceil(range.high * scale) / scale};
}

// The range of the reference's values at the pair whose result the quantizer rounds.
std::optional<ValueRange> reference_range(const Comparison& comparison,
                                          const QuantizerInfo& quantizer) {
  const std::size_t pair =
      pairs_by_node(comparison.model(), comparison.structure, Candidate)[quantizer.nodes[0]];
  const Measurement* result = comparison.measurements.of_pair(pair).activation();
  if (result == nullptr || !result->histogram ||
      precedes(quantizer, comparison.pairs()[pair], Candidate)) {
    return std::nullopt;
  }
  const Histogram& bins = *result->histogram;
  const std::vector<std::uint64_t>& counts = bins.counts[Reference];
  const auto is_used = [](std::uint64_t count) { return count > 0; };
  const double width = (bins.high - bins.low) / static_cast<double>(counts.size());
  return ValueRange{
      bins.low +
          (width * static_cast<double>(std::ranges::find_if(counts, is_used) - counts.begin())),
      bins.high - (width * static_cast<double>(
                               std::ranges::find_if(counts.rbegin(), counts.rend(), is_used) -
                               counts.rbegin()))};
}

// The remedies for some quantizers, each as one trial.
class Remedies {
 public:
  Remedies(const Comparison& comparison, std::vector<std::size_t> quantizers)
      : comparison_(comparison), model_(comparison.model()), quantizers_(std::move(quantizers)) {}

  // Takes each range from the values that go in. Where earlier quantizers have ruined those, it
  // takes it from the reference's values.
  Trial recalibrated(bool from_reference) const {
    Trial trial = per_channel();
    for (const std::size_t at : quantizers_) {
      const QuantizerInfo& quantizer = model_.quantizers[at];
      if (is_stored(quantizer.kind) || !quantizer.grid) continue;
      ValueRange all;
      for (const std::size_t member : group_of(model_, at)) {
        std::optional<ValueRange> range =
            from_reference ? reference_range(comparison_, model_.quantizers[member]) : std::nullopt;
        if (!range) range = comparison_.measurements.of_quantizer(member).input_range;
        if (range) all = {std::min(all.low, range->low), std::max(all.high, range->high)};
      }
      if (all.low < all.high) {
        trial.emplace_back(Requantize{.quantizer = quantizer.name, .range = in_three_digits(all)});
      }
    }
    return trial;
  }

  // Rounds each weight anew, to as many bits as before, with a scale for each output channel.
  Trial per_channel() const {
    Trial trial;
    for (const std::size_t at : quantizers_) {
      const QuantizerInfo& quantizer = model_.quantizers[at];
      if (quantizer.is_weight()) {
        trial.emplace_back(Requantize{quantizer.name, quantizer.bits().value_or(8)});
      }
    }
    return trial;
  }

  // Divides the outlier channels down towards the others: wholly with a strength of 1, and with
  // less only part of the way, which spares the weights that take it up.
  Trial smoothed(double strength) const {
    const std::optional<Channels>& channels =
        comparison_.measurements.of_quantizer(quantizers_[0]).channels;
    const QuantizerInfo& quantizer = model_.quantizers[quantizers_[0]];
    if (quantizers_.size() > 1 || !channels || is_stored(quantizer.kind)) return {};
    std::vector<double> divisors(channels->low.size());
    const auto peak = [&](std::size_t at) {
      return std::max(-channels->low[at], channels->high[at]);
    };
    for (const std::size_t channel : channels->outliers) divisors[channel / channels->width] = 1;
    double usual = 0;
    for (std::size_t at = 0; at < divisors.size(); ++at) {
      if (divisors[at] == 0) usual = std::max(usual, peak(at));
    }
    if (usual == 0) return {};
    ValueRange range;
    for (std::size_t at = 0; at < divisors.size(); ++at) {
      divisors[at] = std::max(std::round(10 * std::pow(peak(at) / usual, strength)) / 10, 1.0);
      range = {std::min(range.low, channels->low[at] / divisors[at]),
               std::max(range.high, channels->high[at] / divisors[at])};
    }
    Requantize change{quantizer.name};
    if (quantizer.grid) change.range = in_three_digits(range);
    for (const std::size_t channel : channels->outliers) {
      const double divisor = divisors[channel / channels->width];
      if (divisor > 1) change.smoothing.push_back({channel, divisor});
    }
    return change.smoothing.empty() ? Trial() : Trial{change};
  }

  Trial with_more_bits() const {
    Trial trial;
    for (const std::size_t at : quantizers_) {
      const QuantizerInfo& quantizer = model_.quantizers[at];
      if (quantizer.is_weight() || quantizer.grid) {
        trial.emplace_back(Requantize{quantizer.name, quantizer.bits().value_or(8) < 8 ? 8 : 16});
      }
    }
    return trial;
  }

  // Dequantizes each tensor on the grid that it was quantized on.
  Trial on_one_grid() const {
    Trial trial;
    for (const std::size_t at : quantizers_) {
      const QuantizerInfo& quantizer = model_.quantizers[at];
      if (quantizer.grid) {
        trial.emplace_back(
            Requantize{.quantizer = quantizer.name,
                       .range = ValueRange{quantizer.grid->low(), quantizer.grid->high()}});
      }
    }
    return trial;
  }

  Trial with_readers_in_float() const {
    Trial trial;
    for (const std::size_t at : quantizers_) {
      for (const Pair* layer : layers_behind(comparison_.structure, at)) {
        if (std::ranges::count(trial, layer->name, target_of) == 0) {
          trial.emplace_back(KeepInFloat{layer->name});
        }
      }
    }
    return trial;
  }

  Trial bypassed() const { return bypassing(model_, quantizers_); }

 private:
  const Comparison& comparison_;
  const ModelInfo& model_;
  std::vector<std::size_t> quantizers_;
};

// What a repair's `bits` and `per-channel` would do if they took every place: 16-bit activations,
// 8-bit weights with a scale for each channel, and both.
std::vector<Trial> more_bits_throughout(const ModelInfo& model) {
  Trial activations;
  Trial weights;
  for (const QuantizerInfo& quantizer : model.quantizers) {
    const int bits = quantizer.bits().value_or(16);
    if (!is_stored(quantizer.kind) && quantizer.grid && bits < 16) {
      activations.emplace_back(Requantize{quantizer.name, 16});
    } else if (quantizer.is_weight() &&
               (bits < 8 || (bits == 8 && quantizer.granularity == Granularity::Tensor))) {
      weights.emplace_back(Requantize{quantizer.name, 8});
    }
  }
  if (activations.empty() || weights.empty()) return {activations, weights};
  Trial both = weights;
  both.insert(both.end(), activations.begin(), activations.end());
  return {activations, weights, both};
}

// The fixes that fit the finding, the cheapest first.
std::vector<Trial> fixes_for(const ModelInfo& reference, const Comparison& comparison,
                             const Finding& finding) {
  if (const auto* evidence = std::get_if<NonFiniteEvidence>(&finding.evidence)) {
    std::vector<Trial> trials;
    for (const std::string& name :
         stretches_around(reference, comparison.pairs()[evidence->pair])) {
      trials.push_back({KeepInFloat{name}});
    }
    return trials;
  }
  if (finding.cause == Cause::Spread) return more_bits_throughout(comparison.model());
  if (!finding.quantizer) return {};
  const Remedies remedies(
      comparison, finding.members.empty() ? std::vector{*finding.quantizer} : finding.members);
  switch (finding.cause) {
    case Cause::Uncalibrated:
      return {remedies.recalibrated(true)};
    case Cause::ScaleMismatch:
      return {remedies.on_one_grid()};
    case Cause::MaskInRange:
    case Cause::BiasOverflow:
    case Cause::MixedRanges:
      return {remedies.bypassed()};
    case Cause::PerTensorWeights:
    case Cause::WrongAxis:
      return {remedies.per_channel(), remedies.with_readers_in_float()};
    case Cause::Clipping:
      return {remedies.recalibrated(false), remedies.with_readers_in_float()};
    case Cause::OutlierChannels:
      return {remedies.smoothed(1), remedies.smoothed(0.5), remedies.with_more_bits(),
              remedies.with_readers_in_float()};
    case Cause::Sensitive:
      return {remedies.with_more_bits(), remedies.with_readers_in_float()};
    default:
      return {remedies.recalibrated(false), remedies.with_more_bits(),
              remedies.with_readers_in_float()};
  }
}

}  // namespace

void add_fixes(const ModelInfo& reference, const Comparison& comparison,
               std::vector<Finding>& findings, const RunTrials& run) {
  std::vector<Trial> trials;
  std::vector<std::size_t> finding_of;
  for (std::size_t at = 0; at < std::min(findings.size(), most_fixed); ++at) {
    for (Trial& trial : fixes_for(reference, comparison, findings[at])) {
      if (trial.empty()) continue;
      trials.push_back(std::move(trial));
      finding_of.push_back(at);
    }
  }
  const std::vector<OutputFigures> outputs = run(trials);
  const std::vector<std::size_t> judged =
      judged_outputs(comparison.diagnosis.origin.objective, comparison.measurements.outputs);
  const auto figure_for = [&](const Finding& finding, const OutputFigures& figures) {
    return finding.output ? sqnr_at(figures, finding.place()).value_or(Sqnr())
                          : worst_judged(figures, judged);
  };
  const OutputFigures& baseline = comparison.diagnosis.sensitivity.baseline;
  // The baseline's SQNR plus the trial's gain, which may go by a metric's stand-in.
  const auto score = [&](std::size_t trial) {
    const Finding& finding = findings[finding_of[trial]];
    const auto gain =
        finding.output ? gain_at(baseline, outputs[trial], finding.place()) : std::nullopt;
    return gain ? bounded_db(gain->with) + gain->db
                : bounded_db(figure_for(finding, outputs[trial]));
  };
  std::vector<double> best(findings.size(), -good_db);
  for (std::size_t at = 0; at < trials.size(); ++at) {
    best[finding_of[at]] = std::max(best[finding_of[at]], score(at));
  }
  for (std::size_t at = 0; at < trials.size(); ++at) {
    Finding& finding = findings[finding_of[at]];
    const double before = std::max(bounded_db(figure_for(finding, baseline)), 0.0);
    const double enough =
        std::max(before + least_gain_db, std::min(best[finding_of[at]] - close_db, good_db));
    if (finding.fix || score(at) < enough) continue;
    finding.fix = Fix{std::move(trials[at]), figure_for(finding, outputs[at])};
    if (finding.metric) finding.metric->fixed = metric_at(outputs[at], finding.place().output);
  }
}

}  // namespace twinlens
