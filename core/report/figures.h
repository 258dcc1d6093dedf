// Ranks figures and spells them, the same way wherever they are shown.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/report/report.h"

namespace twinlens {

inline constexpr const char* unrelated_text =
    "These two models are unrelated: they share no weights, and little of their structure.";

// SQNR below `bad` is bad, and below `doubtful` doubtful.
struct Bands {
  double bad = 10;
  double doubtful = 20;

  bool operator==(const Bands&) const = default;
};

// SQNR for ranking: infinity where exact, and minus infinity for noise with no signal or for NaNs
// that only one side has. Absent where no SQNR applies.
std::optional<double> standing(const Measurement* measurement);
double standing(const Sqnr& sqnr);
inline const Measurement* if_any(const std::optional<Measurement>& measurement) {
  return measurement ? &*measurement : nullptr;
}

// The result that stands worst; null before a run.
const Measurement* worst_result(std::span<const Result> results);
inline const Measurement* worst_result(const Pair& pair) { return worst_result(pair.results); }

// The pairs' indices from the lowest SQNR up; those with none come last.
std::vector<std::size_t> worst_first(const Comparison& comparison);

// "31.2 dB", "exact", "no signal", "98.5% equal", "NaN/inf", or "n/a"; empty for null.
std::string headline(const Measurement* measurement);
std::string decibels_text(double db);
std::string sqnr_text(const Sqnr& sqnr);
std::string cosine_text(std::optional<double> cosine);
std::string error_text(std::optional<double> error);
std::string drop_text(std::optional<double> drop_db);
// What a reader must know before trusting the figures; usually empty.
std::string caveat(const Measurement& measurement);

std::string_view change_name(Change change);
// "uint8, scale 0.02, zero point 0, range 0 to 5.1"
std::string quantizer_text(const QuantizerInfo& quantizer);
// "8 samples from inputs", "the reference's example inputs", or "not run".
std::string samples_text(const Report& report);
std::string file_name(const std::string& path);
std::string source_text(const SampleSource& source);
// The user's name for it, or else its file's.
std::string model_name(const ModelInfo& model);
// "top-1 agreement 97.5%, KL 0.0021"; empty for what are no logits.
std::string task_text(const Measurement& measurement);
// "bypass quantize_per_tensor_3; keep fc in float"
std::string hypothesis_text(std::span<const Supposition> hypothesis);
std::string percent_text(double share);
std::string megabytes_text(std::uint64_t bytes);

// The pair where the SQNR drops most, or `none` if it nowhere drops by 3 dB.
std::size_t steepest_drop(const Comparison& comparison);

// Sets each pair's `drop_db`.
void compute_drops(const ModelInfo& reference, Comparison& comparison);

// Why the outputs do not reach the threshold, a line each. One that cannot be judged does not pass.
std::vector<std::string> shortfalls(const Comparison& comparison, double threshold_db);

// A candidate's name, which says so if its figures are only supposed.
std::string column_name(const Comparison& comparison);

// The report's warnings, after whatever a reader must know about this comparison.
std::vector<std::string> cautions(const Report& report, const Comparison& comparison);

}  // namespace twinlens
