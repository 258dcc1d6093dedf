#include "core/text/finding_summary.h"

#include <fmt/format.h>
#include <algorithm>

#include "core/base/overloaded.h"
#include "core/base/printable.h"
#include "core/diagnose/sensitivity.h"
#include "core/results/quantizer_names.h"
#include "core/text/deployment_text.h"
#include "core/text/finding_text.h"
#include "core/text/metric_text.h"
#include "core/text/output_text.h"
#include "core/text/wording.h"

namespace twinlens {
namespace {

std::string channels_text(const QuantizerEvidence& evidence) {
  if (evidence.outliers.size() == 1) {
    return fmt::format("Channel {} is {:.0f} times the median channel.", evidence.outliers[0],
                       evidence.peak_ratio);
  }
  return fmt::format("The largest channel is {:.0f} times the median channel.",
                     evidence.peak_ratio);
}

std::string quantizer_evidence(const Finding& finding, const QuantizerEvidence& evidence,
                               const QuantizerInfo& quantizer) {
  std::string own =
      evidence.own ? fmt::format("Its own SQNR is {}.", sqnr_text(*evidence.own)) : "";
  switch (finding.cause) {
    case Cause::OutlierChannels:
    case Cause::PerTensorWeights:
    case Cause::WrongAxis:
      return channels_text(evidence);
    case Cause::Clipping:
    case Cause::BiasOverflow:
      return percent_text(evidence.clipped_share) + " of its values lie outside its range.";
    case Cause::Resolution:
      if (!evidence.levels_used || !quantizer.levels) return own;
      return fmt::format("It uses {} of {} levels. {}", *evidence.levels_used, *quantizer.levels,
                         own);
    case Cause::MixedRanges:
      return fmt::format("One piece is {:.0f} times as large as another.",
                         evidence.pieces.value_or(MixedPieces()).ratio);
    case Cause::Uncalibrated:
      return "The scale is still 1, and the zero point 0.";
    case Cause::MaskInRange:
      return fmt::format("The mask's fill value is {:.4g}.",
                         evidence.input_range.value_or(ValueRange()).low);
    case Cause::ScaleMismatch:
      return "It is dequantized " + mismatch_text(quantizer.mismatch.value_or(GridMismatch())) +
             '.';
    case Cause::Shared:
      return fmt::format("{} quantizers cause it together, and none does alone.",
                         finding.members.size());
    default:
      return evidence.outliers.empty() ? own : channels_text(evidence);
  }
}

std::string whole_model_evidence(const Finding& finding, const WholeModelEvidence& evidence) {
  if (finding.cause == Cause::Edited) {
    return evidence.without_any ? "The error stays with every quantizer bypassed."
                                : "The candidate has no quantizer that could explain the error.";
  }
  if (!evidence.without_weights || !evidence.without_activations) {
    return "No small set of layers explains it.";
  }
  return fmt::format("Float weights give {}, and float activations {}.",
                     sqnr_text(*evidence.without_weights),
                     sqnr_text(*evidence.without_activations));
}

// The gain of the finding's fix if it has one, and otherwise that of `bypassed`.
FindingGain gain_from(const Finding& finding, const Structure& structure, const Sqnr& before,
                      const Sqnr& bypassed, const char* condition) {
  const Sqnr after = finding.fix ? finding.fix->output : bypassed;
  const char* fixed = finding.cause == Cause::Spread ? "with more bits" : "with the fix";
  const bool is_only = structure.outputs.size() <= 1 && !finding.part;
  const double full = std::max(bounded_db(after), 40.0);
  return {fmt::format("{} {} → {} {}",
                      is_only ? "Output" : capitalised(place_label(structure, finding.place())),
                      before.db && after.db ? fmt::format("{:.1f}", *before.db) : sqnr_text(before),
                      sqnr_text(after), finding.fix ? fixed : condition),
          std::clamp(bounded_db(before) / full, 0.0, 1.0),
          std::clamp(bounded_db(after) / full, 0.0, 1.0)};
}

// The blamed quantizer, or else the first blamed node; empty if there is neither.
std::string blamed_place(const Finding& finding, const Structure& structure) {
  if (!finding.quantizer) return finding.nodes.empty() ? "" : finding.nodes[0];
  std::string name = quantizer_names(structure.model, structure, Candidate).at(*finding.quantizer);
  if (finding.members.size() < 2) return name;
  return fmt::format("{} and {} more", name, finding.members.size() - 1);
}

const char* cause_title(Cause cause) {
  switch (cause) {
    case Cause::OutlierChannels:
      return "Outlier channels set the scale";
    case Cause::PerTensorWeights:
      return "One scale covers unequal channels";
    case Cause::Clipping:
      return "Values are clipped";
    case Cause::Resolution:
      return "Rounding is too coarse";
    case Cause::Sensitive:
      return "Rounding noise is amplified";
    case Cause::Overflow:
      return "Values overflow float16";
    case Cause::NonFinite:
      return "NaN or infinity appears";
    case Cause::Unquantized:
      return "A large layer is still in float";
    case Cause::MixedRanges:
      return "One scale covers unequal pieces";
    case Cause::Uncalibrated:
      return "Calibration is missing";
    case Cause::MaskInRange:
      return "An attention mask sets the range";
    case Cause::ScaleMismatch:
      return "Quantize and dequantize disagree";
    case Cause::BiasOverflow:
      return "A bias overflows its type";
    case Cause::WrongAxis:
      return "Scales are on the wrong axis";
    case Cause::LowPrecision:
      return "16-bit floats are too coarse";
    case Cause::Shared:
      return "Several quantizers share the error";
    case Cause::Spread:
      return "The error is spread over the model";
    case Cause::RuntimeDiffers:
      return "A kernel does not follow the file";
    case Cause::Underflow:
      return "Values vanish in 16 bits";
    case Cause::Edited:
      break;
  }
  return "The models compute different things";
}

}  // namespace

const char* finding_title(const Finding& finding) {
  const auto* device = std::get_if<DeviceEvidence>(&finding.evidence);
  return device != nullptr && device->is_input ? "The device had other inputs"
                                               : cause_title(finding.cause);
}

FindingSummary summary_of(const Finding& finding, const Structure& structure) {
  FindingSummary summary{.title = finding_title(finding),
                         .place = blamed_place(finding, structure),
                         .advice = finding_advice(finding, structure),
                         .metric = finding_metric_text(finding)};
  const auto quantizer = [&](const QuantizerEvidence& evidence) {
    summary.evidence = quantizer_evidence(
        finding, evidence, structure.model.quantizers.at(finding.quantizer.value_or(0)));
    summary.gain =
        gain_from(finding, structure, evidence.output_with, evidence.output_without, "if bypassed");
  };
  const auto add_fixed_output = [&] {
    if (!finding.fix) return;
    summary.gain = gain_from(finding, structure, {}, {}, "");
    summary.gain->text = "Output " + sqnr_text(finding.fix->output) + " with the fix";
  };
  const auto non_finite = [&](const NonFiniteEvidence& evidence) {
    summary.place = structure.pairs.at(evidence.pair).name;
    summary.evidence = fmt::format("Its {} has NaN or infinity on one side only, in {}.",
                                   evidence.is_in_weight ? "weight" : "result",
                                   counted(evidence.elements, "element"));
    add_fixed_output();
  };
  const auto out_of_range = [&](const RangeEvidence& evidence) {
    summary.place = structure.pairs.at(evidence.pair).name;
    summary.evidence = range_evidence(evidence);
    add_fixed_output();
  };
  const auto device = [&](const DeviceEvidence& evidence) {
    summary.place = evidence.place;
    summary.evidence = device_evidence(evidence);
  };
  const auto large = [&](const SizeEvidence& evidence) {
    summary.place = structure.pairs.at(evidence.pair).name;
    summary.evidence = fmt::format(
        "It takes {} of the model's {}.{}", megabytes_text(evidence.bytes),
        megabytes_text(structure.model.weight_bytes), tied_weight_text(evidence, structure));
  };
  const auto narrow = [&](const PrecisionEvidence& evidence) {
    summary.place = evidence.module;
    summary.evidence = fmt::format("It makes most of the error in {}.", dtype_name(evidence.dtype));
    summary.gain =
        gain_from(finding, structure, evidence.output_with, evidence.output_without, "in float32");
  };
  const auto whole = [&](const WholeModelEvidence& evidence) {
    summary.place = evidence.place.value_or("");
    summary.evidence = whole_model_evidence(finding, evidence);
    if (finding.gain_db && evidence.without_any) {
      summary.gain = gain_from(finding, structure, evidence.output_with, *evidence.without_any,
                               "with no quantizer");
    }
  };
  std::visit(Overloaded{quantizer, non_finite, large, narrow, whole, out_of_range, device,
                        [&](const SavedSentences& saved) { summary.evidence = saved.message; }},
             finding.evidence);
  return summary;
}

std::optional<std::size_t> first_fix(const Diagnosis& diagnosis) {
  for (std::size_t at = 0; at < diagnosis.findings.size(); ++at) {
    if (diagnosis.findings[at].fix) return at;
  }
  return std::nullopt;
}

}  // namespace twinlens
