#include "core/text/finding_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "core/base/overloaded.h"
#include "core/base/printable.h"
#include "core/diagnose/findings.h"
#include "core/diagnose/objective.h"
#include "core/results/quantizer_names.h"
#include "core/text/deployment_text.h"
#include "core/text/output_text.h"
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

// Where a quantizer is, such as "after" and "fc1". Outside any pair, it has only its name.
std::pair<std::string, std::string> place_of(const QuantizerInfo& quantizer,
                                             const Structure& structure) {
  const auto pair = std::ranges::find_if(structure.pairs, [&](const Pair& each) {
    return std::ranges::count(each.nodes[Candidate], quantizer.nodes[0]) > 0;
  });
  if (pair == structure.pairs.end()) {
    const auto index = static_cast<std::size_t>(&quantizer - structure.model.quantizers.data());
    return {"", quantizer_names(structure.model, structure, Candidate).at(index)};
  }
  if (is_stored(quantizer.kind)) {
    return {quantizer.is_weight() ? "weight of " : "bias of ", pair->name};
  }
  return {precedes(quantizer, *pair, Candidate) ? "before " : "after ", pair->name};
}

std::string place_text(const QuantizerInfo& quantizer, const Structure& structure) {
  const auto [relation, name] = place_of(quantizer, structure);
  return (is_stored(quantizer.kind) && !relation.empty() ? "The " : "The quantizer ") + relation +
         name;
}

// "layers..fc" for "layers.3.fc". A number that is part of a word, as in "fc1", stays.
std::string without_numbers(const std::string& name) {
  std::string rest;
  for (const char character : name) {
    const bool is_index = character >= '0' && character <= '9' &&
                          (rest.empty() || rest.back() == '.' || rest.back() == '_');
    if (!is_index) rest += character;
  }
  return rest;
}

// Names that differ only in their numbers as one, with a star for the stretch that differs.
std::string with_a_star(const std::vector<std::string>& names) {
  const std::string& first = names[0];
  auto head = first.end();
  auto tail = first.rend();
  for (const std::string& name : names) {
    head = std::mismatch(first.begin(), head, name.begin(), name.end()).first;
    tail = std::mismatch(first.rbegin(), tail, name.rbegin(), name.rend()).first;
  }
  if (head == first.end() && tail == first.rend()) return first;
  const auto is_digit = [](char character) { return character >= '0' && character <= '9'; };
  return std::string(first.begin(),
                     std::find_if_not(std::reverse_iterator(head), first.rend(), is_digit).base()) +
         '*' + std::string(std::find_if_not(tail.base(), first.end(), is_digit), first.end());
}

// The places of a set of quantizers. Those that differ only in a layer's number are named once.
std::string places_text(std::span<const std::size_t> members, const Structure& structure) {
  constexpr std::size_t most_places = 4;
  std::vector<std::pair<std::string, std::vector<std::string>>> patterns;
  for (const std::size_t member : members) {
    const QuantizerInfo& quantizer = structure.model.quantizers.at(member);
    const auto [relation, name] = place_of(quantizer, structure);
    const std::string place =
        fmt::format("{}{}{}", is_stored(quantizer.kind) ? "on the " : "", relation, name);
    const auto known = std::ranges::find(patterns, without_numbers(place),
                                         [](const auto& each) { return each.first; });
    (known == patterns.end() ? patterns.emplace_back(without_numbers(place), 0) : *known)
        .second.push_back(place);
  }
  std::vector<std::string> named;
  std::size_t rest = members.size();
  for (const auto& [pattern, places] :
       std::span(patterns).first(std::min(patterns.size(), most_places))) {
    named.push_back(places.size() == 1 ? places[0]
                                       : fmt::format("{} {}", places.size(), with_a_star(places)));
    rest -= places.size();
  }
  return fmt::format("{}{}", fmt::join(named, ", "),
                     rest > 0 ? fmt::format(", and {} more", rest) : "");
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
    case Cause::MixedRanges: {
      const MixedPieces pieces = evidence.pieces.value_or(MixedPieces());
      return fmt::format(
          "has one scale for all the pieces of a concatenation, though the values from {} are "
          "{:.0f} times as large as those from {}",
          pieces.large, pieces.ratio, pieces.small);
    }
    case Cause::Uncalibrated:
      return "was never calibrated: it still has the default scale of 1 and zero point of 0";
    case Cause::MaskInRange:
      return fmt::format(
          "spends its range on an attention mask's fill value of {:.4g}, which leaves too few "
          "levels for the scores",
          evidence.input_range.value_or(ValueRange()).low);
    case Cause::ScaleMismatch:
      return "quantizes on one grid, but its result is dequantized " +
             mismatch_text(quantizer.mismatch.value_or(GridMismatch()));
    case Cause::BiasOverflow:
      return fmt::format(
          "does not fit {} in {} of its channels, because their scale, the input's times the "
          "weight's, is too small",
          dtype_text(quantizer), percent_text(evidence.clipped_share));
    case Cause::WrongAxis:
      return fmt::format(
          "has its scales along another axis than its output channels, though the largest of those "
          "is {:.0f} times the median channel. The median channel's SQNR is only {}",
          evidence.peak_ratio, decibels_text(evidence.typical_db));
    default:
      return sensitive_text(evidence);
  }
}

// What the members of a shared fault have in common, as a sentence.
const char* common_text(std::optional<Cause> cause) {
  if (cause == Cause::Clipping) return " Most of them clip their values.";
  if (cause == Cause::Resolution) return " Most of them round too coarsely.";
  if (cause == Cause::OutlierChannels) {
    return " Most of them spend their range on a few outlier channels.";
  }
  if (cause == Cause::PerTensorWeights) {
    return " Most of them have one scale for channels of very different size.";
  }
  return cause == Cause::MixedRanges ? " Most of them cover pieces of very different size." : "";
}

std::string quantizer_message(const Finding& finding, const QuantizerEvidence& evidence,
                              const Structure& structure) {
  const QuantizerInfo& quantizer = structure.model.quantizers.at(finding.quantizer.value_or(0));
  const std::string outcome =
      fmt::format("{} goes from {} to {}.", place_label(structure, finding.place()),
                  sqnr_text(evidence.output_with), sqnr_text(evidence.output_without));
  const std::span members(finding.members);
  if (finding.cause == Cause::Shared) {
    return fmt::format(
        "No single quantizer is to blame, but {} are together: {}.{} Without them, {}",
        members.size(), places_text(members, structure), common_text(evidence.common_cause),
        outcome);
  }
  const std::string fault =
      place_text(quantizer, structure) + ' ' + fault_text(finding.cause, quantizer, evidence);
  if (members.size() > 1) {
    return fmt::format("{}. The same holds for {}: {}. Without them all, {}", fault,
                       counted(members.size() - 1, "more quantizer"),
                       places_text(members.subspan(1), structure), outcome);
  }
  return fmt::format("{}. Without {}{}, {}", fault,
                     is_stored(quantizer.kind) ? "its rounding" : "this quantizer",
                     quantizer.group ? " and those that share its scale" : "", outcome);
}

std::string whole_model_message(const Finding& finding, const WholeModelEvidence& evidence,
                                const Structure& structure) {
  const std::string output = place_label(structure, finding.place());
  const std::string now = sqnr_text(evidence.output_with);
  if (finding.cause == Cause::Edited) {
    const bool is_rewired =
        std::ranges::count(structure.rewired_outputs, finding.place().output) > 0;
    std::string text =
        evidence.without_any
            ? fmt::format(
                  "Quantization does not explain why {} has only {}: with every quantizer "
                  "bypassed, it is {}.",
                  output, now, sqnr_text(*evidence.without_any))
            : fmt::format(
                  "The candidate has no quantizer, so it computes something else: {} has only {}.",
                  output, now);
    if (evidence.place) text += fmt::format(" The models first differ at {}.", *evidence.place);
    return is_rewired ? text + " They take this output from different places." : text;
  }
  std::string text = fmt::format(
      "The error is spread over the whole model: no small set of layers explains why {} has only "
      "{}.",
      output, now);
  if (evidence.without_weights && evidence.without_activations) {
    text +=
        fmt::format(" It has {} with the weights in float, and {} with the activations in float.",
                    sqnr_text(*evidence.without_weights), sqnr_text(*evidence.without_activations));
  } else if (evidence.without_any) {
    text +=
        fmt::format(" With every quantizer bypassed, it is {}.", sqnr_text(*evidence.without_any));
  }
  return evidence.dtype
             ? text + fmt::format(" The candidate computes in {}.", dtype_name(*evidence.dtype))
             : text;
}

}  // namespace

std::string finding_message(const Finding& finding, const Structure& structure) {
  const auto non_finite = [&](const NonFiniteEvidence& evidence) {
    const std::string& name = structure.pairs.at(evidence.pair).name;
    const bool overflows = finding.cause == Cause::Overflow;
    if (evidence.is_in_weight) {
      return fmt::format("The weight of {} holds NaN or infinity on one side only, in {}{}.", name,
                         counted(evidence.elements, "element"),
                         overflows ? ". It is stored in float16, which ends at 65504" : "");
    }
    return fmt::format("{} is the first to give NaN or infinity on one side only, in {}{}.", name,
                       counted(evidence.elements, "element"),
                       overflows ? ". It computes in float16, which ends at 65504" : "");
  };
  const auto narrow = [&](const PrecisionEvidence& evidence) {
    return fmt::format(
        "{} makes most of the error, because {} has too few digits for it. Nothing overflows. With "
        "it in float32, {} goes from {} to {}.",
        evidence.module, dtype_name(evidence.dtype), place_label(structure, finding.place()),
        sqnr_text(evidence.output_with), sqnr_text(evidence.output_without));
  };
  const auto whole = [&](const WholeModelEvidence& evidence) {
    return whole_model_message(finding, evidence, structure);
  };
  const auto large = [&](const SizeEvidence& evidence) {
    return fmt::format("{} is still in {}, and is {} of the model's weights ({}).{}",
                       structure.pairs.at(evidence.pair).name, dtype_name(evidence.dtype),
                       percent_text(static_cast<double>(evidence.bytes) /
                                    static_cast<double>(structure.model.weight_bytes)),
                       megabytes_text(evidence.bytes), tied_weight_text(evidence, structure));
  };
  const auto device = [&](const DeviceEvidence& evidence) {
    return device_message(evidence, structure.model);
  };
  const auto out_of_range = [&](const RangeEvidence& evidence) {
    return fmt::format("{} does not fit {}. {}", structure.pairs.at(evidence.pair).name,
                       dtype_name(evidence.dtype), range_evidence(evidence));
  };
  return std::visit(Overloaded{non_finite, narrow, whole, large, device, out_of_range,
                               [&](const QuantizerEvidence& evidence) {
                                 return quantizer_message(finding, evidence, structure);
                               },
                               [](const SavedSentences& saved) { return saved.message; }},
                    finding.evidence);
}

std::string tied_weight_text(const SizeEvidence& evidence, const Structure& structure) {
  if (evidence.tied_pairs.empty()) return {};
  const std::size_t more = evidence.tied_pairs.size() - 1;
  return fmt::format(" It shares that weight with {}{}.",
                     structure.pairs.at(evidence.tied_pairs[0]).name,
                     more > 0 ? fmt::format(" and {} more", more) : "");
}

std::string no_finding_text(const Comparison& comparison) {
  if (comparison.structure.unrelated) {
    return "The models are unrelated, so no quantizer was judged.";
  }
  if (judged_outputs(comparison.diagnosis.origin.objective, comparison.measurements.outputs)
          .empty()) {
    return "No output has an SQNR, so no quantizer could be judged. Return the scores as well as "
           "the indices.";
  }
  return comparison.model().quantizers.empty() ? "The candidate has no quantizer to blame."
                                               : "No single quantizer is to blame.";
}

std::string finding_label(const Comparison& comparison, std::size_t quantizer) {
  if (const auto finding = finding_on(comparison, quantizer)) {
    return fmt::format("finding {}", *finding + 1);
  }
  return gains_without_cause(comparison, quantizer) ? "no fault found" : "";
}

std::string sweep_text(const Report& report, const Comparison& comparison) {
  const std::size_t samples = comparison.diagnosis.sensitivity.samples;
  if (samples == 0 || comparison.model().quantizers.empty()) return {};
  const bool is_by_kl =
      std::ranges::any_of(comparison.diagnosis.sensitivity.baseline,
                          [](const OutputFigure& each) { return each.kl_divergence.has_value(); });
  const char* how = is_by_kl ? " by the KL divergence," : "";
  const std::string where = samples < report.samples
                                ? fmt::format("the first {} of {} samples", samples, report.samples)
                                : counted(samples, "sample");
  return fmt::format(
      "Gains were measured{} on {}{}.", how, where,
      comparison.diagnosis.sensitivity.screen ? ", for the quantizers that could matter" : "");
}

std::string chance_text(std::optional<std::uint64_t> too_few_values) {
  if (!too_few_values) return {};
  return fmt::format(
      "Gains and recipes rest on only {}, so they may be mostly chance. Use more samples.",
      counted(*too_few_values, "output value"));
}

std::string saturation_text(const ModelInfo& model, const std::string& engine, const Sqnr& real,
                            const Sqnr& unsaturated) {
  return fmt::format(
      "{}: its 8-bit weights saturate the int8 kernels of the {} engine on this CPU. The first "
      "sample gives {}, where exact sums would give {}. If the model is for ARM, run it with "
      "--engine qnnpack. If it is for x86, quantize it with reduce_range=True.",
      model.path, engine, sqnr_text(real), sqnr_text(unsaturated));
}

}  // namespace twinlens
