// The third of the three results: why the error arises, and what would mend it. It depends on the
// measurements and on the objective.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/graph/types.h"
#include "core/results/change.h"
#include "core/results/deployment.h"
#include "core/results/measurement.h"
#include "core/results/origin.h"

namespace twinlens {

// One model output in a run with some changes made.
struct OutputFigure {
  std::optional<Sqnr> sqnr;  // Absent for indices, for NaN, and where the run failed.
  // The sums behind the SQNR, as in ErrorSums. Both are 0 in a report that holds only ratios.
  double signal = 0;
  double noise = 0;
  std::vector<OutputFigure> parts;  // As in Measurement.
  // Only where a metric of this output is the objective: its value, and its smooth stand-in.
  std::optional<double> metric;
  std::optional<double> kl_divergence;
};

// One output, or one part of it.
struct OutputPlace {
  std::size_t output = 0;
  std::optional<std::size_t> part;

  bool operator==(const OutputPlace&) const = default;
};

// A figure for each of the model's outputs, in order. It is empty for a run that was not made.
using OutputFigures = std::vector<OutputFigure>;

// The SQNR of that output or part, if it was measured.
inline std::optional<Sqnr> sqnr_at(const OutputFigures& figures, const OutputPlace& place) {
  if (place.output >= figures.size()) return std::nullopt;
  const OutputFigure& whole = figures[place.output];
  if (!place.part) return whole.sqnr;
  return *place.part < whole.parts.size() ? whole.parts[*place.part].sqnr : std::nullopt;
}
inline std::optional<Sqnr> sqnr_at(const OutputFigures& figures, std::size_t output) {
  return sqnr_at(figures, OutputPlace{output});
}

// The objective's metric at that output, if it was measured.
inline std::optional<double> metric_at(const OutputFigures& figures, std::size_t output) {
  return output < figures.size() ? figures[output].metric : std::nullopt;
}

// What one quantizer does to the model's outputs.
struct QuantizerEffect {
  OutputFigures without;        // With only this quantizer bypassed.
  OutputFigures without_group;  // With its whole group bypassed, if it is in one.
  OutputFigures alone;          // With every other quantizer bypassed.
  // Its share of the outputs' noise by the gradient screen. No run has measured this.
  std::optional<double> estimated_share;
};

// How a quick diagnosis chose the quantizers to bypass.
enum class Screen : std::uint8_t { Gradients, Halves };

// The model's outputs with quantizers bypassed in turn: all of them, or those that a screen chose.
struct Sensitivity {
  std::size_t samples = 0;  // How many were used; 0 if sensitivity was not measured.
  OutputFigures baseline;   // On those samples, with nothing bypassed.
  std::vector<QuantizerEffect> quantizers;
  std::optional<Screen> screen;

  // Figures that are all empty for a quantizer that was not measured.
  const QuantizerEffect& of_quantizer(std::size_t quantizer) const {
    static const QuantizerEffect unmeasured;
    return quantizer < quantizers.size() ? quantizers[quantizer] : unmeasured;
  }
};

// Why a candidate loses accuracy or size at some place. docs/diagnosing.md gives each one's rule.
enum class Cause : std::uint8_t {
  OutlierChannels,
  PerTensorWeights,
  Clipping,
  Resolution,
  Sensitive,
  Overflow,
  NonFinite,
  Unquantized,
  MixedRanges,
  Uncalibrated,
  MaskInRange,
  ScaleMismatch,
  BiasOverflow,
  WrongAxis,
  LowPrecision,
  Shared,
  Spread,
  Edited,
  RuntimeDiffers,
  Underflow,
};

// The largest and the smallest piece of a concatenation, by the names of their pairs.
struct MixedPieces {
  std::string large;
  std::string small;
  double ratio = 0;  // Of their root mean squares.
};

// The figures for which a quantizer is blamed. For a set, they are those of its first member.
struct QuantizerEvidence {
  std::optional<Sqnr> own;  // What comes out of the quantizer, compared with what goes in.
  double clipped_share = 0;
  double clipping_share = 0;
  std::optional<std::uint64_t> levels_used;
  // As in Channels.
  std::size_t channel_count = 0;
  std::vector<std::size_t> outliers;
  double peak_ratio = 0;
  double typical_db = 0;
  // The output that gains, with the quantizer active and with it bypassed.
  Sqnr output_with;
  Sqnr output_without;
  std::optional<ValueRange> input_range;
  std::optional<MixedPieces> pieces;
  std::optional<Cause> common_cause;  // For Shared: the fault that most members have.
};

// The figures for which a module in a 16-bit float type is blamed.
struct PrecisionEvidence {
  std::string module;
  DType dtype = DType::Unknown;
  Sqnr output_with;
  Sqnr output_without;  // With the module in the reference's type.
};

// The figures of a low output for which no few places are to blame.
struct WholeModelEvidence {
  Sqnr output_with;
  // The output with every quantizer bypassed, with those of the weights, and with the others.
  std::optional<Sqnr> without_any;
  std::optional<Sqnr> without_weights;
  std::optional<Sqnr> without_activations;
  std::optional<DType> dtype;        // The 16-bit type that the candidate computes in, if any.
  std::optional<std::string> place;  // For Edited: the first pair or node that was changed.
};

// The figures for which a pair is blamed for NaN or infinity.
struct NonFiniteEvidence {
  std::size_t pair = 0;
  std::uint64_t elements = 0;  // How many are not finite on one side only.
  bool is_in_weight = false;   // They are the pair's weight's, and not its result's.
};

// The figures for which a layer is named as large and not quantized.
struct SizeEvidence {
  std::size_t pair = 0;
  DType dtype = DType::Unknown;
  std::uint64_t bytes = 0;
  std::vector<std::size_t> tied_pairs;  // Later layers that read the same weight.
};

// The figures for which a stretch of a device's run is blamed.
struct DeviceEvidence {
  Stretch stretch;
  std::string place;      // Its operator, or its first and its last.
  bool is_input = false;  // The device was given other inputs.
  // For ONNX Runtime: the lowest level that shows the fault, and the operators that it runs in the
  // stretch's place. There is no level if the fault was not found by cutting the graph.
  std::optional<OptimisationLevel> level;
  std::vector<std::string> kernels;
};

// The figures for which a pair is blamed for values that a 16-bit float type cannot hold.
struct RangeEvidence {
  std::size_t pair = 0;
  Headroom headroom;
  DType dtype = DType::Float16;
  bool is_in_weight = false;
};

// What a recipe for a 16-bit float type keeps in float32.
struct Float32Nodes {
  DType dtype = DType::Float16;  // Of the other nodes.
  bool is_onnx = false;
  std::vector<std::string> nodes;
  std::vector<std::string> modules;  // The outermost of those that call the nodes.
};

// Stands in for the figures, in a finding from a report that holds only its sentences.
struct SavedSentences {
  std::string message;
  std::string remedy;
};

// Changes that mend a finding, and the SQNR that its output was measured to have with them.
struct Fix {
  std::vector<Change> changes;
  Sqnr output;
};

// The objective's metric on the sweep's samples: as the candidate is, without what a finding
// blames, and with its fix.
struct FindingMetric {
  MetricKind kind = MetricKind::Accuracy;
  double with = 0;
  std::optional<double> without;
  std::optional<double> fixed;
};

// One cause at one place. It holds its own evidence, so it can be worded without the measurements.
struct Finding {
  Cause cause = Cause::Sensitive;
  std::vector<std::string> nodes;        // The names of the candidate's nodes that are to blame.
  std::optional<std::size_t> quantizer;  // An index into the candidate's quantizers.
  std::optional<double> gain_db;         // What bypassing the quantizer gains at `output`.
  std::optional<std::size_t> output;
  std::variant<QuantizerEvidence, NonFiniteEvidence, SizeEvidence, PrecisionEvidence,
               WholeModelEvidence, DeviceEvidence, RangeEvidence, SavedSentences>
      evidence;
  std::optional<std::size_t> part;   // Of `output`.
  std::vector<std::size_t> members;  // Where a set is to blame: its quantizers, `quantizer` first.
  std::optional<Fix> fix;
  std::optional<FindingMetric> metric;

  OutputPlace place() const { return {output.value_or(0), part}; }
};

// An operator without weights that a recipe leaves in float together with the layers before it.
struct FloatOperator {
  std::string module;     // The module that it is, or that calls it.
  std::string function;   // "sigmoid"; empty if it is the module itself.
  std::size_t index = 0;  // How many calls of that function come before it in the module.
};

// The objective on the samples that a recipe's search did not see, without the recipe and with it.
struct RecipeCheck {
  std::size_t samples = 0;
  Sqnr before;
  Sqnr after;
  // Where a metric is the objective: the reference's value, and the candidate's two.
  std::optional<double> reference_metric;
  std::optional<double> metric_before;
  std::optional<double> metric_after;
};

// The metric that a recipe's search goes by.
struct RecipeMetric {
  MetricKind kind = MetricKind::Accuracy;
  std::optional<double> reference;  // On the samples that chose the recipe.
  std::optional<double> max_drop;   // If it is set, this is the target, and not an SQNR.
};

// A layer that a recipe could leave in float or raise to 8 bits, and what the screen expects of it.
struct RankedLayer {
  std::string module;
  std::optional<int> bits;  // Absent for float.
  std::uint64_t extra_bytes = 0;
  double estimated_share = 0;  // Of the outputs' noise.
};

// Layers to leave in float or raise to 8 bits, in order to reach a target. Every figure in it but
// the ranking's was measured by a run.
struct Recipe {
  // The model with some layers changed.
  struct Point {
    std::size_t layers = 0;
    std::uint64_t weight_bytes = 0;
    Sqnr output;  // Of the worst output that the objective goes by.
    // As in OutputFigure.
    std::optional<double> metric;
    std::optional<double> kl_divergence;
  };

  double target_db = 0;
  bool reached = false;
  std::vector<std::string> float_modules;
  Point result;
  std::vector<Point> curve;  // By size, starting from the candidate as it is.

  std::size_t samples = 0;  // How many chose the recipe; 0 in a report that does not say.
  std::optional<RecipeCheck> check;
  // How many output values chose the recipe, if they are so few that it may be chance.
  std::optional<std::uint64_t> too_few_values;
  std::vector<FloatOperator> float_operators;  // Only FX mode needs these.
  // The modules whose weights stay quantized. Absent in a report that does not list them.
  std::optional<std::vector<std::string>> quantized_modules;
  // For an ONNX candidate: the nodes of the float file that its quantizer must leave alone.
  std::optional<std::vector<std::string>> nodes_to_exclude;
  std::optional<RecipeMetric> metric;
  // The modules whose weights go from fewer bits to 8, and those weights' quantizers.
  std::vector<std::string> eight_bit_modules;
  std::vector<std::string> eight_bit_quantizers;
  std::vector<std::string> eight_bit_nodes;  // For ONNX. They are in `nodes_to_exclude` too.
  std::vector<RankedLayer> ranking;          // By the share for each byte, the best first.
  std::optional<Float32Nodes> float32;       // For a simulated candidate.

  // Whether it changes no layer.
  bool empty() const { return float_modules.empty() && eight_bit_modules.empty(); }

  // Whether the target is a metric's drop, and not `target_db`.
  bool targets_metric() const { return metric && metric->max_drop; }
};

// What explains a candidate's error. A plain run finds only the causes that need no further run.
struct Diagnosis {
  Sensitivity sensitivity;
  std::vector<Finding> findings;  // The most important first.
  std::optional<Recipe> recipe;
  DiagnosisOrigin origin;

  // Whether it holds a sensitivity sweep or a recipe, which take long to make again.
  bool took_extra_runs() const { return sensitivity.samples > 0 || recipe; }
};

}  // namespace twinlens
