#include "core/text/finding_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "core/base/overloaded.h"
#include "core/base/printable.h"
#include "core/diagnose/findings.h"
#include "core/text/wording.h"

namespace twinlens {
namespace {

std::string outliers_text(const QuantizerEvidence& evidence) {
  const auto named =
      std::span(evidence.outliers).first(std::min<std::size_t>(evidence.outliers.size(), 4));
  const std::size_t more = evidence.outliers.size() - named.size();
  return fmt::format("channel{} {}{} (of {})", named.size() == 1 ? "" : "s", fmt::join(named, ", "),
                     more > 0 ? fmt::format(" and {} more", more) : "", evidence.channel_count);
}

std::string place_text(const QuantizerInfo& quantizer, const Structure& structure) {
  const auto pair = std::ranges::find_if(structure.pairs, [&](const Pair& each) {
    return std::ranges::count(each.nodes[Candidate], quantizer.nodes[0]) > 0;
  });
  if (pair == structure.pairs.end()) return "The quantizer " + quantizer.name;
  if (quantizer.is_weight()) return "The weight of " + pair->name;
  return fmt::format("The quantizer {} {}",
                     precedes(quantizer, *pair, Candidate) ? "before" : "after", pair->name);
}

std::string resolution_text(const QuantizerInfo& quantizer, const QuantizerEvidence& evidence) {
  std::string levels;
  if (evidence.levels_used) {
    levels = fmt::format("it uses {}{}, and ", counted(*evidence.levels_used, "level"),
                         quantizer.levels ? fmt::format(" of {}", *quantizer.levels) : "");
  }
  return fmt::format("rounds too coarsely: {}its SQNR is {}", levels,
                     sqnr_text(evidence.own.value_or(Sqnr())));
}

std::string sensitive_text(const QuantizerEvidence& evidence) {
  std::string text =
      evidence.own ? fmt::format("adds little noise (its SQNR is {}), but later layers amplify it",
                                 sqnr_text(*evidence.own))
                   : "adds noise that the output is sensitive to";
  if (!evidence.outliers.empty()) {
    text += fmt::format(". It has outliers in {}, up to {:.0f} times the median channel",
                        outliers_text(evidence), evidence.peak_ratio);
  }
  return text;
}

// What the quantizer does wrong, as the rest of a sentence that starts with its place.
std::string fault_text(Cause cause, const QuantizerInfo& quantizer,
                       const QuantizerEvidence& evidence) {
  switch (cause) {
    case Cause::PerTensorWeights:
      return fmt::format(
          "has one scale for all its channels, though the largest is {:.0f} times the median "
          "channel. The median channel's SQNR is only {}",
          evidence.peak_ratio, decibels_text(evidence.typical_db));
    case Cause::OutlierChannels:
      return fmt::format(
          "spends its range on {}, up to {:.0f} times as large as the median channel. The median "
          "channel's SQNR is only {}",
          outliers_text(evidence), evidence.peak_ratio, decibels_text(evidence.typical_db));
    case Cause::Clipping:
      return fmt::format("clips {} of its values, which makes {} of its noise. Its SQNR is {}",
                         percent_text(evidence.clipped_share),
                         percent_text(evidence.clipping_share),
                         sqnr_text(evidence.own.value_or(Sqnr())));
    case Cause::Resolution:
      return resolution_text(quantizer, evidence);
    default:
      return sensitive_text(evidence);
  }
}

std::string quantizer_message(const Finding& finding, const QuantizerEvidence& evidence,
                              const Structure& structure) {
  const QuantizerInfo& quantizer = structure.model.quantizers.at(finding.quantizer.value_or(0));
  return fmt::format(
      "{} {}. Without {}{}, {} goes from {} to {}.", place_text(quantizer, structure),
      fault_text(finding.cause, quantizer, evidence),
      quantizer.is_weight() ? "its rounding" : "this quantizer",
      quantizer.group ? " and those that share its scale" : "",
      structure.outputs.size() > 1 ? fmt::format("output {}", finding.output.value_or(0))
                                   : "the output",
      sqnr_text(evidence.output_with), sqnr_text(evidence.output_without));
}

}  // namespace

std::string finding_message(const Finding& finding, const Structure& structure) {
  const auto non_finite = [&](const NonFiniteEvidence& evidence) {
    return fmt::format(
        "{} is the first to give NaN or infinity on one side only, in {}{}.",
        structure.pairs.at(evidence.pair).name, counted(evidence.elements, "element"),
        finding.cause == Cause::Overflow ? ". It computes in float16, which ends at 65504" : "");
  };
  const auto large = [&](const SizeEvidence& evidence) {
    return fmt::format("{} is still in {}, and is {} of the model's weights ({}).",
                       structure.pairs.at(evidence.pair).name, dtype_name(evidence.dtype),
                       percent_text(static_cast<double>(evidence.bytes) /
                                    static_cast<double>(structure.model.weight_bytes)),
                       megabytes_text(evidence.bytes));
  };
  return std::visit(Overloaded{non_finite, large,
                               [&](const QuantizerEvidence& evidence) {
                                 return quantizer_message(finding, evidence, structure);
                               },
                               [](const SavedSentences& saved) { return saved.message; }},
                    finding.evidence);
}

std::string finding_remedy(const Finding& finding, const Structure& structure) {
  if (const auto* saved = std::get_if<SavedSentences>(&finding.evidence)) return saved->remedy;
  const bool is_weight =
      finding.quantizer && structure.model.quantizers.at(*finding.quantizer).is_weight();
  switch (finding.cause) {
    case Cause::PerTensorWeights:
      return "Quantize this weight per channel.";
    case Cause::OutlierChannels:
      return "Move those channels' size into the next weights (SmoothQuant or equalization), or "
             "leave the layer that reads them in float.";
    case Cause::Clipping:
      return is_weight
                 ? "Choose its scales from the weight's whole range."
                 : "Widen its range: calibrate on samples like these, or with a min-max observer.";
    case Cause::Resolution:
      return is_weight ? "Give it more bits or smaller groups, or leave this layer in float."
                       : "Narrow its range by calibrating on samples like these, give it more "
                         "bits, or leave the layer that reads it in float.";
    case Cause::Sensitive:
      return "Give it more bits, or leave this layer in float.";
    case Cause::Overflow:
      return "Run this layer, and the layers that read its result, in float32 or bfloat16.";
    case Cause::NonFinite:
      return "Look for a division by zero, or a logarithm or root of a value that rounding made "
             "zero.";
    case Cause::Unquantized:
      return "If size matters, use a quantizer that covers this kind of layer.";
  }
  return {};
}

std::string no_finding_text(const Comparison& comparison) {
  return comparison.model().quantizers.empty() ? "The candidate has no quantizer to blame."
                                               : "No single quantizer is to blame.";
}

std::string verdict_text(const Comparison& comparison, std::size_t quantizer) {
  if (const auto finding = finding_on(comparison, quantizer)) {
    return fmt::format("finding {}", *finding + 1);
  }
  return gains_without_cause(comparison, quantizer) ? "sound: maybe chance" : "";
}

std::string sweep_text(const Report& report, const Comparison& comparison) {
  const std::size_t samples = comparison.diagnosis.sensitivity.samples;
  if (samples == 0 || comparison.model().quantizers.empty()) return {};
  return samples < report.samples
             ? fmt::format("Gains were measured on the first {} of {} samples.", samples,
                           report.samples)
             : fmt::format("Gains were measured on {}.", counted(samples, "sample"));
}

std::string chance_text(std::optional<std::uint64_t> too_few_values) {
  if (!too_few_values) return {};
  return fmt::format(
      "Gains and recipes rest on only {}, so they may be mostly chance. Use more samples.",
      counted(*too_few_values, "output value"));
}

}  // namespace twinlens
