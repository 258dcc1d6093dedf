// Spells figures and names, the same way wherever they are shown. Nothing reads this text back.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/results/ranking.h"

namespace twinlens {

// Sentences that the window, the terminal and the exports share.
inline constexpr const char* kept_diagnosis_text =
    "These findings describe the candidate without the what-if.";
inline constexpr const char* sampled_weights_text =
    "The weights were only sampled, so a layer that shows as unchanged may have other weights.";
inline constexpr const char* unrelated_text =
    "These two models are unrelated: they share no weights, and little of their structure.";

// A measurement in a word or two: "31.2 dB", "exact", "no signal", "98.5% equal", "NaN/inf" or
// "n/a". It is empty for null.
std::string headline(const Measurement* measurement);

// "31.2 dB"
std::string decibels_text(double db);

// "31.2 dB", "exact" or "no signal".
std::string sqnr_text(const Sqnr& sqnr);

// A cosine similarity, an error and a drop in dB, each to the digits that are worth reading. They
// are empty where the figure is absent.
std::string cosine_text(std::optional<double> cosine);
std::string error_text(std::optional<double> error);
std::string drop_text(std::optional<double> drop_db);

// A share from 0 to 1 as a percentage. It is rounded to 0% or 100% only if it is exactly that.
std::string percent_text(double share);

// "46.8 MB"
std::string megabytes_text(std::uint64_t bytes);

// Why two tensors could not be compared; empty if they could.
std::string problem_text(const std::optional<Problem>& problem);

// What a reader must know before trusting a measurement's figures; usually empty.
std::string caveat(const Measurement& measurement);

// "97.5% equal" or "all equal"; empty unless the tensors hold integers or booleans.
std::string agreement_text(const Measurement& measurement);
// "top-1 agreement 97.5%, KL 0.0021"; empty for an output that is not logits.
std::string task_text(const Measurement& measurement);

// Why a pair's match is doubtful; empty if it is not.
std::string doubt_text(const PairMeasurements& pair);

// A tensor's data type and its shape: "float32" and "8x64". Where the file gives neither, they are
// "tensor" and empty; for a value that is not a tensor, both are empty.
std::string dtype_text(const TensorInfo& tensor);
std::string shape_text(const TensorInfo& tensor);

// "with 0.25 times the scale"
std::string mismatch_text(const GridMismatch& mismatch);

// The type of a quantizer's levels, such as "uint8" or "int4", or "fake" if it has none.
std::string dtype_text(const QuantizerInfo& quantizer);

// "uint8, scale 0.02, zero point 0, range 0 to 5.1", with the scale to so many digits.
std::string quantizer_text(const QuantizerInfo& quantizer, int digits = 4);

// "bypassed", "4 bits" or "4 bits, 0 to 6".
std::string rounding_text(const ChangeSet::Rounding& rounding);

// "bypass quantize_per_tensor_3; keep fc in float"
std::string changes_text(std::span<const Change> changes);
// The same for a candidate's what-if, with its quantizers named after their layers. More than a
// few changes are counted, and not named.
std::string changes_text(const Structure& structure);
// The text with a capital first letter.
std::string capitalised(std::string text);

// The last part of a path.
std::string file_name(const std::string& path);

// "inputs", "random, seed 0" or "the reference's example inputs".
std::string source_text(const SampleSource& source);

// "8 samples from inputs", "the reference's example inputs" or "not run".
std::string samples_text(const Report& report);

// The user's name for the model, or else its file's name.
std::string model_name(const ModelInfo& model);
// The model's path or, since a deployment shares that with its file, a deployment's name.
std::string model_label(const ModelInfo& model);
// The two models' names, or their whole paths if the names are the same.
Sides<std::string> distinct_names(const ModelInfo& reference, const ModelInfo& candidate);

// A candidate's name, with "(what if)" added if its figures are not the file's.
std::string column_name(const Comparison& comparison);

// Whatever a reader must know about this comparison, and then the report's warnings.
std::vector<std::string> cautions(const Report& report, const Comparison& comparison);

}  // namespace twinlens
