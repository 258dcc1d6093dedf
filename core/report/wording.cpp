#include "core/report/wording.h"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <cmath>
#include "core/base/printable.h"

namespace twinlens {

std::string decibels_text(double db) { return fmt::format("{:.1f} dB", db); }

std::string sqnr_text(const Sqnr& sqnr) {
  if (sqnr.db) return decibels_text(*sqnr.db);
  return sqnr.exact ? "exact" : "no signal";
}

std::string headline(const Measurement* measurement) {
  if (measurement == nullptr) return {};
  if (measurement->mismatched > 0) return "NaN/inf";
  if (measurement->sqnr) return sqnr_text(*measurement->sqnr);
  if (const auto& share = measurement->agreement) {
    // Rounded down, so that 100% means all.
    return *share == 1 ? "all equal" : fmt::format("{:.1f}% equal", std::floor(*share * 1000) / 10);
  }
  return measurement->problem.empty() ? "" : "n/a";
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

std::string caveat(const Measurement& measurement) {
  std::string text = measurement.problem;
  const auto add = [&](const std::string& part) { text += (text.empty() ? "" : "; ") + part; };
  if (measurement.mismatched > 0) {
    add(counted(measurement.mismatched, "element") + " NaN or infinite on one side only");
    if (const auto& sqnr = measurement.sqnr; sqnr && (sqnr->db || sqnr->exact)) {
      add("the others: " + (sqnr->db ? decibels_text(*sqnr->db) : "exact"));
    }
  }
  if (measurement.non_finite > measurement.mismatched) {
    add(counted(measurement.non_finite - measurement.mismatched, "non-finite element") +
        " left out");
  }
  if (measurement.masked > 0) add(counted(measurement.masked, "masked element") + " left out");
  return text;
}

std::string_view change_name(Change change) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"same", "weights", "fused", "quantized", "changed", "added", "removed"});
  return names.at(static_cast<std::size_t>(change));
}

std::string quantizer_text(const QuantizerInfo& quantizer) {
  std::string text = quantizer.dtype.empty() ? "fake" : quantizer.dtype;
  if (quantizer.kind == "weight") text += " weights";
  if (const auto& range = quantizer.range) {
    return fmt::format("{}, scale {:.4g}, zero point {}, range {:.4g} to {:.4g}", text,
                       range->scale, range->zero_point, range->low, range->high);
  }
  if (!quantizer.granularity.empty()) text += " per " + quantizer.granularity;
  return quantizer.is_dynamic ? text + ", scaled for each sample" : text;
}

std::string source_text(const SampleSource& source) {
  if (source.random_count > 0) return fmt::format("random, seed {}", source.seed);
  return source.path.empty() ? "the reference's example inputs" : file_name(source.path.string());
}

std::string samples_text(const Report& report) {
  if (report.samples == 0) return "not run";
  if (report.source.is_example()) return source_text(report.source);
  if (report.source.random_count > 0) {
    return fmt::format("{} (seed {})", counted(report.samples, "random sample"),
                       report.source.seed);
  }
  return counted(report.samples, "sample") + " from " + source_text(report.source);
}

std::string model_name(const ModelInfo& model) {
  return model.name.empty() ? file_name(model.path) : model.name;
}

// Never rounded to 0% or 100% unless it is that.
std::string percent_text(double share) {
  if (share > 0 && share < 0.001) return fmt::format("{:.1g}%", 100 * share);
  return fmt::format("{:.3g}%", 100 * (share < 1 ? std::min(share, 0.999) : share));
}

std::string megabytes_text(std::uint64_t bytes) {
  return fmt::format("{:.{}f} MB", static_cast<double>(bytes) / 1e6, bytes < 1'000'000 ? 3 : 1);
}

std::string task_text(const Measurement& measurement) {
  if (!measurement.top1_agreement) return {};
  return fmt::format("top-1 agreement {}, KL {}", percent_text(*measurement.top1_agreement),
                     error_text(measurement.kl_divergence));
}

std::string hypothesis_text(std::span<const Supposition> hypothesis) {
  std::string text;
  for (const Supposition& each : hypothesis) {
    if (!text.empty()) text += "; ";
    text += each.action == "float" ? "keep " + each.target + " in float"
                                   : each.action + ' ' + each.target;
    if (each.bits) text += fmt::format(" with {} bits", *each.bits);
    if (each.low && each.high) text += fmt::format(" over {:.4g} to {:.4g}", *each.low, *each.high);
  }
  return text;
}

std::string file_name(const std::string& path) {
  const std::string trimmed = path.substr(0, path.find_last_not_of('/') + 1);
  return trimmed.substr(trimmed.rfind('/') + 1);
}

std::vector<std::string> shortfalls(const Comparison& comparison, double threshold_db) {
  std::vector<std::string> lines;
  for (std::size_t at = 0; at < comparison.outputs.size(); ++at) {
    const std::optional<Measurement>& output = comparison.outputs[at].measurement;
    if (!output || output->agreement == 1.0) continue;
    const std::optional<double> db = standing(&*output);
    if (db && *db >= threshold_db) continue;
    std::string why = caveat(*output);
    if (db && std::isfinite(*db)) why = fmt::format("{:.2f} dB", *db);
    lines.push_back(fmt::format("{}: output {} does not reach {} dB: {}", comparison.model.path, at,
                                threshold_db, why.empty() ? headline(&*output) : why));
  }
  return lines;
}

std::string column_name(const Comparison& comparison) {
  return model_name(comparison.model) + (comparison.hypothesis.empty() ? "" : " (what if)");
}

std::vector<std::string> cautions(const Report& report, const Comparison& comparison) {
  std::vector<std::string> lines;
  if (!comparison.hypothesis.empty()) {
    lines.push_back("Hypothetical figures: " + hypothesis_text(comparison.hypothesis) +
                    ". Tables give the file's types and ranges.");
  }
  if (comparison.unrelated) lines.emplace_back(unrelated_text);
  if (!report.weights_compared && !report.candidates.empty()) {
    lines.emplace_back(sampled_weights_text);
  }
  lines.insert(lines.end(), report.warnings.begin(), report.warnings.end());
  return lines;
}

std::string qualified_name(const NodeInfo& node) {
  return node.module.empty() ? node.name : node.module + '/' + node.name;
}

}  // namespace twinlens
