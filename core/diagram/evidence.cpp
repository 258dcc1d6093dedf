#include "core/diagram/evidence.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include <functional>
#include "core/results/ranking.h"

namespace twinlens {
namespace {

constexpr std::size_t most_bars = 64;
// A better SQNR is no visible error.
constexpr double quiet_db = 50;

// Merges neighbours until few bars are left, keeping the tallest, and scales it to the full height.
Evidence fitted(const std::vector<Evidence::Bar>& bars, const char* caption) {
  Evidence evidence{.bars = std::vector<Evidence::Bar>(std::min(bars.size(), most_bars)),
                    .caption = caption};
  double tallest = 0;
  for (std::size_t at = 0; at < bars.size(); ++at) {
    Evidence::Bar& merged = evidence.bars[at * evidence.bars.size() / bars.size()];
    if (std::isfinite(bars[at].height)) merged.height = std::max(merged.height, bars[at].height);
    merged.is_marked |= bars[at].is_marked;
    tallest = std::max(tallest, merged.height);
  }
  if (tallest == 0) return {};
  for (Evidence::Bar& bar : evidence.bars) bar.height /= tallest;
  return evidence;
}

Evidence channel_bars(const Channels& channels) {
  std::vector<Evidence::Bar> bars;
  for (std::size_t at = 0; at < std::min(channels.low.size(), channels.high.size()); ++at) {
    bars.push_back({std::max(std::abs(channels.low[at]), std::abs(channels.high[at]))});
  }
  if (bars.empty()) return {};
  std::ranges::max_element(bars, {}, &Evidence::Bar::height)->is_marked = true;
  for (const std::size_t channel : channels.outliers) {
    const std::size_t at = channel / std::max<std::size_t>(channels.width, 1);
    if (at < bars.size()) bars[at].is_marked = true;
  }
  return fitted(bars, "Largest value of each channel");
}

// The values that a quantizer gets, on an axis that also holds its range.
Evidence value_bars(const Histogram& histogram, const std::optional<Grid>& grid) {
  const std::vector<std::uint64_t>& counts = histogram.counts[Reference];
  const auto value_at = [&](double bin) {
    return std::lerp(histogram.low, histogram.high, bin / static_cast<double>(counts.size()));
  };
  const auto is_filled = [](std::uint64_t count) { return count > 0; };
  const auto first = std::ranges::find_if(counts, is_filled);
  if (first == counts.end()) return {};
  const auto end = std::ranges::find_if(std::views::reverse(counts), is_filled).base();
  double low = value_at(static_cast<double>(first - counts.begin()));
  double high = value_at(static_cast<double>(end - counts.begin()));
  if (grid) {
    low = std::min(low, grid->low());
    high = std::max(high, grid->high());
  }
  if (!std::isnormal(high - low) || high < low) return {};
  const double bin_width = value_at(1) - value_at(0);
  // There are no more bars than bins, which would leave gaps between them.
  const double count = std::clamp(std::round((high - low) / bin_width), 1.0, double{most_bars});
  if (!std::isfinite(count)) return {};
  std::vector<Evidence::Bar> bars(static_cast<std::size_t>(count));
  for (auto bin = first; bin != end; ++bin) {
    const double value = value_at(static_cast<double>(bin - counts.begin()) + 0.5);
    Evidence::Bar& bar = bars[static_cast<std::size_t>(
        std::clamp((value - low) / (high - low) * count, 0.0, count - 1))];
    bar.height = std::max(bar.height, std::log1p(static_cast<double>(*bin)));
    bar.is_marked |=
        grid && (value < grid->low() - (bin_width / 2) || value > grid->high() + (bin_width / 2));
  }
  Evidence evidence =
      fitted(bars, grid ? "Values (log counts) and the quantizer's range" : "Values (log counts)");
  if (grid) {
    evidence.limits = {(grid->low() - low) / (high - low), (grid->high() - low) / (high - low)};
  }
  return evidence;
}

// The error of each pair in running order, with the pairs that the finding blames marked.
Evidence error_bars(const Finding& finding, const Comparison& comparison) {
  const ModelInfo& model = comparison.model();
  std::vector<bool> is_blamed(model.nodes.size());
  for (std::size_t node = 0; node < model.nodes.size(); ++node) {
    is_blamed[node] = std::ranges::count(finding.nodes, model.nodes[node].name) > 0;
  }
  for (const std::size_t member : finding.members) {
    is_blamed[model.quantizers[member].nodes[0]] = true;
  }
  const bool is_local = comparison.measurements.has_local() && finding.cause != Cause::Edited &&
                        !std::holds_alternative<NonFiniteEvidence>(finding.evidence);
  std::vector<Evidence::Bar> bars;
  for (std::size_t at = 0; at < comparison.pairs().size(); ++at) {
    const PairMeasurements& figures = comparison.measurements.of_pair(at);
    const std::optional<double> db =
        sortable_db(is_local ? if_any(figures.local) : worst_result(figures));
    bars.push_back({quiet_db - std::clamp(db.value_or(quiet_db), 0.0, quiet_db),
                    std::ranges::any_of(comparison.pairs()[at].nodes[Candidate],
                                        [&](std::size_t node) { return is_blamed[node]; })});
  }
  return fitted(bars, is_local ? "Error made by each layer" : "Error along the model");
}

// A bar for each pair that has a height, with the finding's pairs marked.
Evidence pair_bars(const Finding& finding, const Comparison& comparison, const char* caption,
                   const std::function<std::optional<double>(const PairMeasurements&)>& height_of) {
  const auto is_blamed = [&](std::size_t node) {
    return std::ranges::count(finding.nodes, comparison.model().nodes[node].name) > 0;
  };
  std::vector<Evidence::Bar> bars;
  for (std::size_t at = 0; at < comparison.pairs().size(); ++at) {
    if (const std::optional<double> height = height_of(comparison.measurements.of_pair(at))) {
      bars.push_back(
          {*height, std::ranges::any_of(comparison.pairs()[at].nodes[Candidate], is_blamed)});
    }
  }
  return bars.size() > 1 ? fitted(bars, caption) : Evidence();
}

std::optional<double> device_error(const PairMeasurements& pair) {
  constexpr double exact_db = 80;
  if (!pair.device) return std::nullopt;
  return exact_db - std::clamp(sortable_db(*pair.device), 0.0, exact_db);
}

std::optional<double> log_peak(const PairMeasurements& pair) {
  if (!pair.headroom) return std::nullopt;
  return std::log1p(pair.headroom->peak / float16_step);
}

Evidence size_bars(const SizeEvidence& evidence, const Comparison& comparison) {
  std::vector<Evidence::Bar> bars;
  for (std::size_t at = 0; at < comparison.pairs().size(); ++at) {
    const std::size_t node = comparison.pairs()[at].main_node(Candidate);
    if (node == none || comparison.model().nodes[node].weights.empty()) continue;
    bars.push_back({static_cast<double>(comparison.model().nodes[node].weights[0].bytes()),
                    at == evidence.pair || std::ranges::count(evidence.tied_pairs, at) > 0});
  }
  return fitted(bars, "Size of each layer's weight");
}

bool is_about_channels(Cause cause, const Channels& channels) {
  return cause == Cause::OutlierChannels || cause == Cause::PerTensorWeights ||
         cause == Cause::WrongAxis || (cause == Cause::Sensitive && !channels.outliers.empty());
}

}  // namespace

Evidence evidence_of(const Finding& finding, const Comparison& comparison) {
  if (comparison.is_what_if()) return {};
  if (const auto* size = std::get_if<SizeEvidence>(&finding.evidence)) {
    return size_bars(*size, comparison);
  }
  if (std::holds_alternative<DeviceEvidence>(finding.evidence)) {
    return pair_bars(finding, comparison, "Error that the device adds at each layer", device_error);
  }
  if (std::holds_alternative<RangeEvidence>(finding.evidence)) {
    return pair_bars(finding, comparison, "Largest value of each layer (log scale)", log_peak);
  }
  if (finding.quantizer && finding.cause != Cause::Shared) {
    const QuantizerFigures& figures = comparison.measurements.of_quantizer(*finding.quantizer);
    if (figures.channels && is_about_channels(finding.cause, *figures.channels)) {
      return channel_bars(*figures.channels);
    }
    if (figures.noise && figures.noise->histogram) {
      return value_bars(*figures.noise->histogram,
                        comparison.model().quantizers.at(*finding.quantizer).grid);
    }
  }
  return error_bars(finding, comparison);
}

}  // namespace twinlens
