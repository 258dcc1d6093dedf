#include "core/text/wording.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "core/base/enum_names.h"
#include "core/base/overloaded.h"
#include "core/base/printable.h"
#include "core/results/quantizer_names.h"
#include "core/text/output_text.h"

namespace twinlens {
namespace {

// Counts the changes of each sort: "keep 2 modules in float; requantize 36 tensors with 8 bits".
std::string counted_changes(std::span<const Change> changes) {
  using Sort = std::array<std::string, 3>;  // The verb, the noun and what follows it.
  const Overloaded sort_of{[](const BypassQuantizer&) { return Sort{"bypass", "quantizer", ""}; },
                           [](const KeepInFloat&) { return Sort{"keep", "module", " in float"}; },
                           [](const Requantize& change) {
                             return Sort{
                                 "requantize", "tensor",
                                 (change.bits ? fmt::format(" with {} bits", *change.bits) : "") +
                                     (change.range ? " over new ranges" : "") +
                                     (change.smoothing.empty() ? "" : " with smoothing")};
                           }};
  std::map<Sort, std::size_t> counts;
  for (const Change& change : changes) ++counts[std::visit(sort_of, change)];
  std::string text;
  for (const auto& [sort, count] : counts) {
    text += fmt::format("{}{} {}{}", text.empty() ? "" : "; ", sort[0], counted(count, sort[1]),
                        sort[2]);
  }
  return text;
}

}  // namespace

std::string decibels_text(double db) { return fmt::format("{:.1f} dB", db); }

std::string sqnr_text(const Sqnr& sqnr) {
  if (sqnr.db) return decibels_text(*sqnr.db);
  return sqnr.exact ? "exact" : "no signal";
}

std::string headline(const Measurement* measurement) {
  if (measurement == nullptr) return {};
  if (measurement->mismatched > 0) return "NaN/inf";
  if (measurement->sqnr) return sqnr_text(*measurement->sqnr);
  if (measurement->agreement) return agreement_text(*measurement);
  return measurement->problem ? "n/a" : "";
}

std::string cosine_text(std::optional<double> cosine) {
  return cosine ? fmt::format("{:.5f}", *cosine) : "";
}

std::string error_text(std::optional<double> error) {
  return error ? fmt::format("{:.3g}", *error) : "";
}

std::string drop_text(std::optional<double> drop_db) {
  return drop_db ? decibels_text(std::abs(*drop_db) < 0.05 ? 0 : *drop_db) : "";
}

std::string percent_text(double share) {
  if (share > 0 && share < 0.001) return fmt::format("{:.1g}%", 100 * share);
  return fmt::format("{:.3g}%", 100 * (share < 1 ? std::min(share, 0.999) : share));
}

std::string megabytes_text(std::uint64_t bytes) {
  return fmt::format("{:.{}f} MB", static_cast<double>(bytes) / 1e6, bytes < 1'000'000 ? 3 : 1);
}

std::string problem_text(const std::optional<Problem>& problem) {
  if (!problem) return {};
  switch (problem->reason) {
    using enum Problem::Reason;
    case Unrunnable:
      return "not run, since it depends on an operator that cannot be run";
    case ControlFlowDiffers:
      return "the two models took different branches, or looped a different number of times";
    case NoTensor:
      return "one side gave no tensor";
    case OutputCountDiffers:
      return "the models return different numbers of outputs";
    case ShapesDiffer:
      return "the shapes differ: " + shape_text(problem->sizes[Reference]) + " against " +
             shape_text(problem->sizes[Candidate]);
    case OneSideComplex:
      return "only one side is complex";
    case NeverReached:
      return "no sample reached it";
    case NoElements:
      return "no element can be compared";
    case OutOfRange:
      return "the values are too large or too small to square in double precision";
    case ReferenceFails:
      return "the reference's subgraph does not run on the candidate's inputs";
    case NotSelfContained:
      return "it cannot run on its own";
    case WeightNotDecoded:
      return "one side stores it in a layout that Twinlens cannot decode";
    case NotRecorded:
      return "the device does not show this tensor";
    case Saved:
      break;
  }
  return problem->saved_text;
}

std::string caveat(const Measurement& measurement) {
  std::string text = problem_text(measurement.problem);
  const auto add = [&](const std::string& part) { text += (text.empty() ? "" : "; ") + part; };
  if (measurement.mismatched > 0) {
    add(counted(measurement.mismatched, "element") + " NaN or infinite on one side only");
    if (const auto& sqnr = measurement.sqnr; sqnr && (sqnr->db || sqnr->exact)) {
      add("the others: " + sqnr_text(*sqnr));
    }
  }
  if (measurement.non_finite > measurement.mismatched) {
    add(counted(measurement.non_finite - measurement.mismatched, "non-finite element") +
        " left out");
  }
  if (measurement.masked > 0) add(counted(measurement.masked, "masked element") + " left out");
  if (measurement.includes_padding) {
    add("includes padding, whose place in this tensor is not known");
  }
  return text;
}

std::string agreement_text(const Measurement& measurement) {
  if (!measurement.agreement) return {};
  const double share = *measurement.agreement;
  // Rounded down, so that 100% means all.
  return share == 1 ? "all equal" : fmt::format("{:.1f}% equal", std::floor(share * 1000) / 10);
}

std::string task_text(const Measurement& measurement) {
  if (!measurement.top1_agreement) return {};
  return fmt::format("top-1 agreement {}, KL {}", percent_text(*measurement.top1_agreement),
                     error_text(measurement.kl_divergence));
}

std::string doubt_text(const PairMeasurements& pair) {
  if (!pair.is_doubtful || pair.results.empty()) return {};
  return fmt::format(
      "its inputs agree, but its two results do not rise and fall together (correlation {:.2f})",
      pair.results[0].correlation.value_or(0));
}

std::string dtype_text(const TensorInfo& tensor) {
  if (!tensor.type) return {};
  return std::string(tensor.type->has_shape ? dtype_name(tensor.type->dtype) : "tensor");
}

std::string shape_text(const TensorInfo& tensor) {
  return tensor.type && tensor.type->has_shape ? shape_text(tensor.type->shape) : "";
}

std::string dtype_text(const QuantizerInfo& quantizer) {
  const int bits = quantizer.bits().value_or(8);
  if (quantizer.dtype == DType::Unknown) {
    return bits == 8 ? "fake" : fmt::format("fake {}-bit", bits);
  }
  // Seven bits are x86's reduced range of int8, and not a type.
  return bits < 7 ? fmt::format("int{}", bits) : std::string(dtype_name(quantizer.dtype));
}

std::string mismatch_text(const GridMismatch& mismatch) {
  std::string text;
  if (mismatch.scale_ratio != 1) {
    text = fmt::format("with {:.{}g} times the scale", mismatch.scale_ratio,
                       std::abs(mismatch.scale_ratio - 1) < 1e-3 ? 9 : 4);
  }
  if (mismatch.zero_point_shift == 0) return text;
  return text + fmt::format("{}with the zero point moved by {:g}", text.empty() ? "" : " and ",
                            mismatch.zero_point_shift);
}

std::string quantizer_text(const QuantizerInfo& quantizer, int digits) {
  std::string text = dtype_text(quantizer) + (quantizer.is_weight() ? " weights" : "") +
                     (quantizer.is_bias() ? " bias" : "");
  if (quantizer.mismatch) text += " (dequantized " + mismatch_text(*quantizer.mismatch) + ')';
  if (const std::optional<Grid>& grid = quantizer.grid) {
    return fmt::format("{}, scale {:.{}g}, zero point {}, range {:.4g} to {:.4g}", text,
                       grid->scale, digits, grid->zero_point, grid->low(), grid->high());
  }
  if (quantizer.granularity != Granularity::Unknown) {
    text += fmt::format(" per {}", enum_name(quantizer.granularity));
  }
  return quantizer.is_dynamic ? text + ", scaled for each sample" : text;
}

std::string rounding_text(const ChangeSet::Rounding& rounding) {
  if (rounding.is_bypass()) return "bypassed";
  std::vector<std::string> parts;
  if (!rounding.smoothing.empty()) parts.emplace_back("smoothed");
  if (rounding.bits) parts.push_back(fmt::format("{} bits", *rounding.bits));
  if (const std::optional<ValueRange>& range = rounding.range) {
    parts.push_back(fmt::format("{:.3g} to {:.3g}", range->low, range->high));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string changes_text(std::span<const Change> changes) {
  const Overloaded words{
      [](const BypassQuantizer& change) { return "bypass " + change.quantizer; },
      [](const KeepInFloat& change) { return "keep " + change.module + " in float"; },
      [](const Requantize& change) {
        std::string text = "requantize " + change.quantizer;
        if (change.bits) text += fmt::format(" with {} bits", *change.bits);
        if (const std::optional<ValueRange>& range = change.range) {
          text += fmt::format(" over {:.4g} to {:.4g}", range->low, range->high);
        }
        if (!change.smoothing.empty()) {
          text += fmt::format(" with {} smoothed", counted(change.smoothing.size(), "channel"));
        }
        return text;
      }};
  std::string text;
  for (const Change& change : changes) {
    text += (text.empty() ? "" : "; ") + std::visit(words, change);
  }
  return text;
}

std::string changes_text(const Structure& structure) {
  constexpr std::size_t most_named = 5;
  if (structure.changes.size() > most_named) return counted_changes(structure.changes);
  const std::vector<QuantizerInfo>& quantizers = structure.model.quantizers;
  const std::vector<std::string> names = quantizer_names(structure.model, structure, Candidate);
  const auto rename = [&](auto& change) {
    if constexpr (requires { change.quantizer; }) {
      const auto named = std::ranges::find(quantizers, change.quantizer, &QuantizerInfo::name);
      if (named == quantizers.end()) return;
      change.quantizer = names[static_cast<std::size_t>(named - quantizers.begin())];
    }
  };
  std::vector<Change> changes = structure.changes;
  for (Change& change : changes) std::visit(rename, change);
  return changes_text(changes);
}

std::string capitalised(std::string text) {
  if (!text.empty() && text[0] >= 'a' && text[0] <= 'z') text[0] += 'A' - 'a';
  return text;
}

std::string file_name(const std::string& path) {
  const std::string trimmed = path.substr(0, path.find_last_not_of('/') + 1);
  return trimmed.substr(trimmed.rfind('/') + 1);
}

std::string source_text(const SampleSource& source) {
  if (source.random_count > 0) return fmt::format("random, seed {}", source.seed);
  return source.path.empty() ? "the reference's example inputs" : file_name(source.path.string());
}

std::string samples_text(const Report& report) {
  if (report.samples == 0) return "not run";
  if (report.example) {
    return fmt::format("example {} of {}", *report.example, source_text(report.source));
  }
  if (report.source.is_example()) return source_text(report.source);
  if (report.source.random_count > 0) {
    return fmt::format("{} (seed {})", counted(report.samples, "random sample"),
                       report.source.seed);
  }
  return counted(report.samples, "sample") + " from " + source_text(report.source) +
         (report.source.ignore_padding && report.padded_share ? ", without padding" : "");
}

std::string model_name(const ModelInfo& model) {
  return model.name.empty() ? file_name(model.path) : model.name;
}

std::string model_label(const ModelInfo& model) {
  return model.deployment ? model_name(model) : model.path;
}

Sides<std::string> distinct_names(const ModelInfo& reference, const ModelInfo& candidate) {
  if (model_name(reference) == model_name(candidate)) return {reference.path, candidate.path};
  return {model_name(reference), model_name(candidate)};
}

std::string column_name(const Comparison& comparison) {
  return model_name(comparison.model()) + (comparison.is_what_if() ? " (what if)" : "");
}

std::vector<std::string> cautions(const Report& report, const Comparison& comparison) {
  std::vector<std::string> lines;
  if (comparison.is_what_if()) {
    lines.push_back("Hypothetical figures: " + changes_text(comparison.structure) +
                    ". Tables still show the types and ranges in the file.");
  }
  if (comparison.structure.unrelated) lines.emplace_back(unrelated_text);
  std::ranges::move(output_cautions(comparison.structure), std::back_inserter(lines));
  if (!report.weights_compared && !report.candidates.empty()) {
    lines.emplace_back(sampled_weights_text);
  }
  lines.insert(lines.end(), report.warnings.begin(), report.warnings.end());
  return lines;
}

}  // namespace twinlens
