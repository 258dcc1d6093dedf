#include "core/report/findings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <cmath>
#include <map>
#include "core/base/printable.h"
#include "core/report/wording.h"

namespace twinlens {
namespace {

constexpr double least_gain_db = 3;
// A well-calibrated eight-bit quantizer keeps 35 to 45 dB.
constexpr double noisy_db = 30;
constexpr double drowned_db = 25;
constexpr double bad_output_db = 20;
// Identical outputs count as this much, which float rounding alone would cost.
constexpr double exact_db = 140;
constexpr std::size_t most_named = 12;

std::optional<double> bounded(const std::optional<Sqnr>& sqnr) {
  return sqnr ? std::optional(std::clamp(standing(*sqnr), -exact_db, exact_db)) : std::nullopt;
}

std::optional<Sqnr> without(const QuantizerInfo& quantizer) {
  return quantizer.output_without_group ? quantizer.output_without_group : quantizer.output_without;
}

double own_db(const QuantizerInfo& quantizer) {
  return standing(if_any(quantizer.figures.noise)).value_or(exact_db);
}

struct Cause {
  const char* name;
  std::string evidence;
  std::string remedy;
};

std::string channels_text(const Channels& channels) {
  const auto named =
      std::span(channels.outliers).first(std::min<std::size_t>(channels.outliers.size(), 4));
  const std::size_t more = channels.outliers.size() - named.size();
  return fmt::format("channel{} {}{} (of {})", named.size() == 1 ? "" : "s", fmt::join(named, ", "),
                     more > 0 ? fmt::format(" and {} more", more) : "", channels.count);
}

// The share of its range that the values fill.
double range_used(const QuantizerInfo& quantizer, const Channels& channels) {
  if (!quantizer.range) return 1;
  return (std::ranges::max(channels.high) - std::ranges::min(channels.low)) /
         (quantizer.range->high - quantizer.range->low);
}

std::optional<Cause> cause_in_channels(const QuantizerInfo& quantizer) {
  const std::optional<Channels>& channels = quantizer.figures.channels;
  if (!channels || channels->typical_db.value_or(exact_db) >= drowned_db ||
      range_used(quantizer, *channels) < 0.25) {
    return std::nullopt;
  }
  const std::string typical = decibels_text(channels->typical_db.value_or(0));
  if (quantizer.kind == "weight") {
    if (quantizer.granularity != "tensor" || channels->peak_ratio < 3) return std::nullopt;
    return Cause{"per_tensor_weights",
                 fmt::format("has one scale for all its channels, though the largest is {:.0f} "
                             "times the median one. That leaves the median channel only {}",
                             channels->peak_ratio, typical),
                 "Quantize this weight per channel."};
  }
  if (channels->outliers.empty()) return std::nullopt;
  return Cause{
      "outlier_channels",
      fmt::format("spends its range on {}, up to {:.0f} times as large as the median one. That "
                  "leaves the median channel only {}",
                  channels_text(*channels), channels->peak_ratio, typical),
      "Move those channels' size into the next weights (SmoothQuant or equalization), or leave the "
      "layer that reads it in float."};
}

std::optional<Cause> cause_of(const QuantizerInfo& quantizer, double output_db) {
  if (auto cause = cause_in_channels(quantizer)) return cause;
  const QuantizerFigures& figures = quantizer.figures;
  const bool is_weight = quantizer.kind == "weight";
  const std::string own = headline(if_any(figures.noise));
  if (own_db(quantizer) < noisy_db && figures.clipping_share.value_or(0) > 0.5) {
    return Cause{
        "clipping",
        fmt::format("clips {} of its values, which is {} of its noise, and keeps {}",
                    percent_text(figures.clipped_share.value_or(0)),
                    percent_text(figures.clipping_share.value_or(0)), own),
        is_weight
            ? "Choose its scales from the weight's whole range."
            : "Widen its range: calibrate on samples like these, or with a min-max observer."};
  }
  if (own_db(quantizer) < noisy_db) {
    std::string levels;
    if (figures.levels_used) {
      levels = fmt::format("it uses {}{} and ", counted(*figures.levels_used, "level"),
                           quantizer.levels ? fmt::format(" of {}", *quantizer.levels) : "");
    }
    return Cause{"resolution", fmt::format("rounds too coarsely: {}keeps {}", levels, own),
                 is_weight ? "Give it more bits or smaller groups, or leave this layer in float."
                           : "Narrow its range by calibrating on samples like these, give it more "
                             "bits, or leave the layer that reads it in float."};
  }
  if (output_db >= bad_output_db) return std::nullopt;
  std::string evidence =
      own.empty() ? "is one that the output is sensitive to"
                  : fmt::format("keeps {} itself, but the output is sensitive to it", own);
  if (figures.channels && !figures.channels->outliers.empty()) {
    evidence += fmt::format("; it has outliers in {}, up to {:.0f} times the median one",
                            channels_text(*figures.channels), figures.channels->peak_ratio);
  }
  return Cause{"sensitive", evidence, "Give it more bits, or leave this layer in float."};
}

class Diagnoser {
 public:
  explicit Diagnoser(const Comparison& comparison)
      : comparison_(comparison),
        model_(comparison.model),
        owner_(pairs_by_node(model_, comparison, Candidate)) {}

  std::vector<Finding> findings() {
    add_quantizers();
    std::ranges::stable_sort(findings_, std::greater(), &Finding::gain_db);
    add_first_non_finite();
    add_unquantized();
    return std::move(findings_);
  }

 private:
  std::string place_of(const QuantizerInfo& quantizer) const {
    const Pair* pair = owner_[quantizer.nodes[0]];
    if (pair == nullptr) return "The quantizer " + quantizer.name;
    if (quantizer.kind == "weight") return "The weight of " + pair->name;
    return fmt::format("The quantizer {} {}",
                       precedes(quantizer, *pair, Candidate) ? "before" : "after", pair->name);
  }

  // A group is bypassed as one, and so is all that a kernel holds: the noisiest stands for them.
  void add_quantizers() {
    std::map<std::pair<std::string, double>, std::vector<std::size_t>> suspects;
    for (std::size_t at = 0; at < model_.quantizers.size(); ++at) {
      const QuantizerInfo& quantizer = model_.quantizers[at];
      const Pair* pair = owner_[quantizer.nodes[0]];
      const double gain = gain_of(comparison_, quantizer).value_or(0);
      if (gain < least_gain_db || (pair != nullptr && !pair->doubt.empty())) continue;
      const std::string& alone = pair != nullptr ? pair->name : quantizer.name;
      suspects[{quantizer.group.empty() ? alone : quantizer.group, gain}].push_back(at);
    }
    for (auto& [key, members] : suspects) {
      std::ranges::stable_sort(members, {},
                               [&](std::size_t at) { return own_db(model_.quantizers[at]); });
      add_finding(members, key.second);
    }
  }

  void add_finding(const std::vector<std::size_t>& members, double gain) {
    const QuantizerInfo& quantizer = model_.quantizers[members[0]];
    const double then = bounded(without(quantizer)).value_or(0);
    const std::optional<Cause> cause = cause_of(quantizer, then - gain);
    if (!cause) return;
    Finding& finding = findings_.emplace_back(Finding{
        .cause = cause->name, .quantizer = members[0], .gain_db = gain, .remedy = cause->remedy});
    for (const std::size_t member : members) {
      for (const std::size_t node : model_.quantizers[member].nodes) {
        if (finding.nodes.size() < most_named &&
            std::ranges::count(finding.nodes, model_.nodes[node].name) == 0) {
          finding.nodes.push_back(model_.nodes[node].name);
        }
      }
    }
    finding.message =
        fmt::format("{} {}. Without {}{}, the output goes from {} to {}.", place_of(quantizer),
                    cause->evidence, quantizer.kind == "weight" ? "its rounding" : "it",
                    quantizer.group.empty() ? "" : " and those that share its scale",
                    decibels_text(then - gain), sqnr_text(without(quantizer).value_or(Sqnr())));
  }

  void add_first_non_finite() {
    const auto first = std::ranges::find_if(comparison_.pairs, [](const Pair& pair) {
      return worst_result(pair) != nullptr && worst_result(pair)->mismatched > 0;
    });
    if (first == comparison_.pairs.end()) return;
    const NodeInfo& node = model_.nodes[first->operators[0][Candidate]];
    const bool is_half = !node.results.empty() && node.results[0].dtype == "float16";
    const std::string count = counted(worst_result(*first)->mismatched, "element");
    findings_.insert(
        findings_.begin(),
        {.cause = is_half ? "overflow" : "non_finite",
         .nodes = {node.name},
         .message = fmt::format(
             "{} is the first to give NaN or infinity on one side only, in {}{}.", first->name,
             count, is_half ? ". It computes in float16, which ends at 65504" : ""),
         .remedy = is_half ? "Run it and what reads it in float32 or bfloat16."
                           : "Look for a division by zero, or a logarithm or root of a value that "
                             "rounding made zero."});
  }

  static std::uint64_t bytes_of(const TensorInfo& tensor) {
    std::uint64_t bytes = tensor.dtype == "float32" ? 4 : 2;
    for (std::size_t at = 0; at < tensor.shape.size();
         at = std::min(tensor.shape.find('x', at), tensor.shape.size()) + 1) {
      bytes *= std::strtoull(tensor.shape.c_str() + at, nullptr, 10);
    }
    return bytes;
  }

  // Only in a model whose other weights are quantized.
  void add_unquantized() {
    std::vector<bool> is_quantized(model_.nodes.size());
    for (const QuantizerInfo& quantizer : model_.quantizers) {
      is_quantized[quantizer.nodes[0]] =
          is_quantized[quantizer.nodes[0]] || quantizer.kind == "weight";
    }
    if (std::ranges::count(is_quantized, true) == 0) return;
    for (const Pair& pair : comparison_.pairs) {
      const std::size_t id = pair.operators[0][Candidate];
      const NodeInfo& node = model_.nodes[id];
      if (is_quantized[id] || !pair.weight || node.weights.empty() ||
          node.weights[0].dtype.find("float") == std::string::npos) {
        continue;
      }
      const double share =
          static_cast<double>(bytes_of(node.weights[0])) / static_cast<double>(model_.weight_bytes);
      if (share < 0.1) continue;
      findings_.push_back(
          {.cause = "unquantized",
           .nodes = {node.name},
           .message = fmt::format("{} is still in {}, and is {} of the model's weights ({}).",
                                  pair.name, node.weights[0].dtype, percent_text(share),
                                  megabytes_text(bytes_of(node.weights[0]))),
           .remedy = "If size matters, use a quantizer that covers this kind of layer."});
    }
  }

  const Comparison& comparison_;
  const ModelInfo& model_;
  std::vector<const Pair*> owner_;
  std::vector<Finding> findings_;
};

}  // namespace

std::optional<double> gain_of(const Comparison& comparison, const QuantizerInfo& quantizer) {
  const std::optional<double> now = bounded(comparison.swept_output);
  const std::optional<double> then = bounded(without(quantizer));
  return now && then ? std::optional(*then - *now) : std::nullopt;
}

std::vector<Finding> find_causes(const Comparison& comparison) {
  return comparison.unrelated ? std::vector<Finding>() : Diagnoser(comparison).findings();
}

bool is_diagnosed(const Comparison& comparison) {
  return comparison.sensitivity_samples > 0 || comparison.recipe;
}

bool is_hypothetical(const Report& report) {
  return std::ranges::any_of(report.candidates,
                             [](const Comparison& each) { return !each.hypothesis.empty(); });
}

std::string verdict_on(const Comparison& comparison, const QuantizerInfo& quantizer) {
  const std::vector<QuantizerInfo>& all = comparison.model.quantizers;
  for (std::size_t at = 0; at < comparison.findings.size(); ++at) {
    const std::optional<std::size_t> blamed = comparison.findings[at].quantizer;
    if (blamed && (&all[*blamed] == &quantizer ||
                   (!quantizer.group.empty() && all[*blamed].group == quantizer.group))) {
      return fmt::format("finding {}", at + 1);
    }
  }
  const bool gains = gain_of(comparison, quantizer).value_or(0) >= least_gain_db;
  return gains && quantizer.figures.noise &&
                 !cause_of(quantizer, bounded(comparison.swept_output).value_or(0))
             ? "sound: maybe chance"
             : "";
}

std::string no_finding_text(const Comparison& comparison) {
  return comparison.model.quantizers.empty() ? "The candidate has no quantizer to blame."
                                             : "No single quantizer is to blame.";
}

}  // namespace twinlens
