// Words the remedy for each cause, to fit the place where it was found.
#include <fmt/format.h>

#include <algorithm>
#include "core/base/overloaded.h"
#include "core/base/printable.h"
#include "core/text/deployment_text.h"
#include "core/text/finding_text.h"
#include "core/text/metric_text.h"
#include "core/text/output_text.h"
#include "core/text/wording.h"

namespace twinlens {
namespace {

// ", or leave the layer that reads it in float." where there is such a layer.
std::string or_in_float(const Structure& structure, std::size_t quantizer) {
  if (is_stored(structure.model.quantizers[quantizer].kind)) {
    return ", or leave this layer in float.";
  }
  return layers_behind(structure, quantizer).empty()
             ? ", or do not quantize this tensor."
             : ", or leave the layer that reads it in float.";
}

std::string resolution_advice(const QuantizerInfo& quantizer, const QuantizerEvidence& evidence) {
  if (is_stored(quantizer.kind)) return "Give it more bits or smaller groups";
  if (quantizer.is_dynamic) {
    return quantizer.granularity == Granularity::Tensor ? "Give it a scale for each token"
                                                        : "Give it more bits";
  }
  const std::optional<ValueRange>& seen = evidence.input_range;
  const bool is_filled =
      seen && quantizer.grid &&
      2 * (seen->high - seen->low) > quantizer.grid->high() - quantizer.grid->low();
  return is_filled ? "Its values fill its range, so give it more bits"
                   : "Narrow its range by calibrating on samples like these, give it more bits";
}

std::string quantizer_advice(Cause cause, const Structure& structure, std::size_t index,
                             const QuantizerEvidence& evidence) {
  const QuantizerInfo& quantizer = structure.model.quantizers.at(index);
  switch (cause) {
    case Cause::PerTensorWeights:
      return "Quantize this weight per channel.";
    case Cause::OutlierChannels:
      return (layers_behind(structure, index).empty()
                  ? "Give it more bits or a scale for each channel"
                  : "Move those channels' scale into the next layer's weights (SmoothQuant or "
                    "equalization)") +
             or_in_float(structure, index);
    case Cause::Clipping:
      return is_stored(quantizer.kind)
                 ? "Choose its scales from the weight's whole range."
                 : "Widen its range: calibrate on samples like these, or with a min-max observer.";
    case Cause::Resolution:
      return resolution_advice(quantizer, evidence) + or_in_float(structure, index);
    case Cause::MixedRanges:
      return "Return or quantize the pieces separately, scale them to one size, or leave the "
             "concatenation in float.";
    case Cause::Uncalibrated:
      return "Run samples through the prepared model before converting it, including samples that "
             "reach every branch.";
    case Cause::MaskInRange:
      return "Leave the masked scores in float up to the softmax, or fill the mask with a value "
             "near the scores, such as -30.";
    case Cause::ScaleMismatch:
      return "Dequantize with the scale and the zero point that quantized it.";
    case Cause::BiasOverflow:
      return "Raise the smallest weight scale (the observer's eps), prune the dead channels, or "
             "keep the bias in float.";
    case Cause::WrongAxis:
      return "Put the scales on the output channels. In a transposed convolution's weight, they "
             "are axis 1.";
    case Cause::Shared:
      return "Fix them together, since fixing only one gains little.";
    default:
      return "Give it more bits" + or_in_float(structure, index);
  }
}

// The fix for error that is spread gives 8 bits to weights only, and 16 to activations only.
std::string spread_fix_text(const Fix& fix) {
  const auto gives = [&](int bits) {
    return std::ranges::any_of(fix.changes, [&](const Change& each) {
      const auto* change = std::get_if<Requantize>(&each);
      return change != nullptr && change->bits == bits;
    });
  };
  if (!gives(8)) return "16-bit activations throughout";
  return gives(16) ? "16-bit activations and 8-bit weights per channel throughout"
                   : "8-bit weights per channel throughout";
}

// What a fix changes, to follow "With". Its changes are all of one kind.
std::string fix_text(const Finding& finding, const Fix& fix, const Structure& structure) {
  if (finding.cause == Cause::Spread) return spread_fix_text(fix);
  const bool is_one = fix.changes.size() == 1;
  const auto requantized = [&](const Requantize& change) -> std::string {
    if (finding.cause == Cause::ScaleMismatch) return "one grid on both sides";
    if (!change.smoothing.empty()) {
      return counted(change.smoothing.size(), "channel") + " smoothed into the next weights";
    }
    const bool is_uniform = std::ranges::all_of(fix.changes, [&](const Change& each) {
      const auto* other = std::get_if<Requantize>(&each);
      return other != nullptr && other->bits == change.bits;
    });
    if (change.range && is_one) {
      return fmt::format("a range of {:g} to {:g}", change.range->low, change.range->high);
    }
    if (change.range) {
      return is_uniform ? "ranges taken from these samples"
                        : "ranges taken from these samples and weights per channel";
    }
    if (!is_uniform) return "8 bits for each that has fewer, and 16 for the others";
    const auto own =
        std::ranges::find(structure.model.quantizers, change.quantizer, &QuantizerInfo::name);
    const bool is_weight = own != structure.model.quantizers.end() && own->is_weight();
    return fmt::format("{} bits{}", change.bits.value_or(0),
                       is_weight ? " and a scale for each output channel" : "");
  };
  return std::visit(
      Overloaded{requantized,
                 [&](const BypassQuantizer&) -> std::string {
                   return is_one ? "this tensor in float" : "these tensors in float";
                 },
                 [&](const KeepInFloat& change) {
                   if (std::holds_alternative<RangeEvidence>(finding.evidence)) {
                     return "the recipe's " + counted(fix.changes.size(), "layer") + " in float32";
                   }
                   return (is_one ? change.module : counted(fix.changes.size(), "layer")) +
                          " in float";
                 }},
      fix.changes.back());
}

}  // namespace

std::string finding_advice(const Finding& finding, const Structure& structure) {
  const bool overflows = finding.cause == Cause::Overflow;
  return std::visit(
      Overloaded{
          [&](const QuantizerEvidence& evidence) {
            return quantizer_advice(finding.cause, structure, finding.quantizer.value_or(0),
                                    evidence);
          },
          [&](const NonFiniteEvidence& evidence) -> std::string {
            if (overflows) {
              return "Run this layer, and the layers that read its result, in float32 or bfloat16.";
            }
            return evidence.is_in_weight
                       ? "Look for a channel of zeros, which gets a scale of zero. Give the scales "
                         "a lower limit, or leave this layer in float."
                       : "Look for a division by zero, or a logarithm or root of a value that "
                         "rounding made zero. In float16, an epsilon below 6e-8 is zero.";
          },
          [&](const DeviceEvidence& evidence) { return device_advice(evidence, structure.model); },
          [](const RangeEvidence&) -> std::string {
            return "Keep this layer, and the layers that read its result, in float32.";
          },
          [](const PrecisionEvidence&) -> std::string {
            return "Run it in float32, with its weights and buffers, and cast only its result.";
          },
          [&](const WholeModelEvidence& evidence) -> std::string {
            if (finding.cause == Cause::Edited) {
              return "See what else has changed with `twinlens diff`, and check that both come "
                     "from the same weights.";
            }
            if (structure.model.quantizers.empty()) {
              return evidence.dtype == DType::BFloat16
                         ? "Try float16, which has more digits, or float32."
                         : "Run the model in float32.";
            }
            return "Repair the file, use more bits throughout, or train with quantization.";
          },
          [](const SizeEvidence&) -> std::string {
            return "If size matters, use a quantizer that covers this kind of layer.";
          },
          [](const SavedSentences& saved) { return saved.remedy; }},
      finding.evidence);
}

std::string fix_outcome(const Finding& finding, const Structure& structure) {
  if (!finding.fix || finding.cause == Cause::LowPrecision) return {};
  const bool is_worst = !finding.output && structure.outputs.size() > 1;
  return fmt::format("With {}, {} measures {}.", fix_text(finding, *finding.fix, structure),
                     is_worst ? "the worst output" : place_label(structure, finding.place()),
                     sqnr_text(finding.fix->output));
}

std::string finding_remedy(const Finding& finding, const Structure& structure) {
  std::string text = finding_advice(finding, structure);
  for (const std::string& more : {fix_outcome(finding, structure), finding_metric_text(finding)}) {
    if (!more.empty()) text.append(" ").append(more);
  }
  return text;
}

}  // namespace twinlens
