// The metrics that a user can ask for.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace twinlens {

// docs/metrics.md defines each. An enumerator's name is its word in flags and reports.
enum class MetricKind : std::uint8_t {
  Accuracy,
  Top5Accuracy,
  MacroF1,
  TokenAccuracy,
  Perplexity,
  MeanAbsoluteError,
  Top1Agreement,
  KlDivergence,
  Cosine,
  NeighbourRecall,
  Psnr,
};

// A metric, and the output that it applies to.
struct MetricChoice {
  MetricKind kind = MetricKind::Accuracy;
  std::string output;  // The output's number or name; empty for the first that fits.

  bool operator==(const MetricChoice&) const = default;
};

// Which metrics a run measures.
struct MetricOptions {
  std::vector<MetricChoice> chosen;  // If there are none, the outputs and the labels decide.
  std::int64_t ignored_label = -100;

  bool operator==(const MetricOptions&) const = default;
};

}  // namespace twinlens
