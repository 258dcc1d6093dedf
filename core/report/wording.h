// Spells figures and names, the same way wherever they are shown.
#pragma once

#include <string>
#include <string_view>
#include "core/report/figures.h"

namespace twinlens {

inline constexpr const char* kept_diagnosis_text =
    "This diagnosis is of the file as it is, without the what-if.";
inline constexpr const char* sampled_weights_text =
    "The weights were only sampled, so one that is called the same may differ.";
inline constexpr const char* unrelated_text =
    "These two models are unrelated: they share no weights, and little of their structure.";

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
// "layer1.0/add", or "add" for a node in no module.
std::string qualified_name(const NodeInfo& node);
// "top-1 agreement 97.5%, KL 0.0021"; empty for what are no logits.
std::string task_text(const Measurement& measurement);
// "bypass quantize_per_tensor_3; keep fc in float"
std::string hypothesis_text(std::span<const Supposition> hypothesis);
std::string percent_text(double share);
std::string megabytes_text(std::uint64_t bytes);

// Why the outputs do not reach the threshold, a line each. One that cannot be judged does not pass.
std::vector<std::string> shortfalls(const Comparison& comparison, double threshold_db);

// A candidate's name, which says so if its figures are only supposed.
std::string column_name(const Comparison& comparison);

// The report's warnings, after whatever a reader must know about this comparison.
std::vector<std::string> cautions(const Report& report, const Comparison& comparison);

}  // namespace twinlens
