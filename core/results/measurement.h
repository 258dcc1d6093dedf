// How far one tensor of a candidate is from the reference's, pooled over all samples.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/index.h"

namespace twinlens {

// A signal-to-quantization-noise ratio. With no `db`, the tensors are identical if `exact` is set,
// and otherwise there is noise but no signal.
struct Sqnr {
  std::optional<double> db;
  bool exact = false;

  bool operator==(const Sqnr&) const = default;
};

// Counts in bins of equal width, from `low` to `high`. A side that does not apply has no counts.
struct Histogram {
  double low = 0;
  double high = 1;
  Sides<std::vector<std::uint64_t>> counts;
};

// The SQNR of one sample alone.
struct SampleFigure {
  std::size_t sample = 0;
  double sqnr_db = 0;
};

// The SQNR of one channel of an output.
struct ChannelFigure {
  std::size_t axis = 0;
  std::size_t channel = 0;
  std::size_t count = 0;  // How many channels there are.
  double sqnr_db = 0;
};

// Sums over the elements of a reference tensor r and a candidate tensor c. Every figure is derived
// from these, and the sums of two sets of samples add up to the sums of both.
struct ErrorSums {
  double signal = 0;            // The sum of r squared.
  double candidate_energy = 0;  // The sum of c squared.
  double product = 0;           // The sum of r times c.
  double noise = 0;             // The sum of (c - r) squared.
  Sides<double> totals{};       // The sums of r and of c.
  double max_error = 0;

  std::uint64_t elements = 0;    // The elements that the sums above cover.
  std::uint64_t masked = 0;      // Left out: an attention mask's lowest value on both sides.
  std::uint64_t non_finite = 0;  // Left out: NaN or infinite on either side.
  std::uint64_t mismatched = 0;  // The non-finite elements that the other side does not share.
  // The mismatched elements that are infinite in the candidate, where the reference's are near or
  // beyond the end of float16.
  std::uint64_t overflowed = 0;

  // For booleans and indices: how many elements are equal.
  std::optional<std::uint64_t> equal;
  bool are_quantities =
      false;  // They were cast from floats, as a picture's are, so SQNR applies too.

  // For an output that is read as logits along its last axis.
  std::uint64_t rows = 0;
  std::uint64_t rows_with_same_top1 = 0;
  double kl_divergence = 0;

  // Adds the sums of other samples.
  ErrorSums& operator+=(const ErrorSums& other);
};

// Why two tensors could not be compared.
struct Problem {
  enum class Reason : std::uint8_t {
    Unrunnable,          // The tensor depends on an operator that cannot be run.
    ControlFlowDiffers,  // The models took different branches, or looped for different times.
    NoTensor,            // One side gave no tensor.
    OutputCountDiffers,
    ShapesDiffer,
    OneSideComplex,
    NeverReached,      // No sample ran this part of the model.
    NoElements,        // The tensors are empty, or every element is masked or not finite.
    OutOfRange,        // The values cannot be squared in double precision.
    ReferenceFails,    // The reference's subgraph does not run on the candidate's inputs.
    NotSelfContained,  // The module cannot run on its own.
    WeightNotDecoded,  // One side stores its weight in a way that Twinlens cannot read.
    NotRecorded,       // The device gave no tensor for this value.
    Saved,             // A report gave only the sentence, which is in `saved_text`.
  };

  Reason reason = Reason::NoTensor;
  Sides<std::vector<std::int64_t>> sizes;  // For ShapesDiffer.
  std::string saved_text;
};

// The figures of one compared tensor. A figure that does not apply is absent.
struct Measurement {
  std::optional<Sqnr> sqnr;
  std::optional<double> cosine;
  std::optional<double> correlation;  // The cosine, after each side's mean is subtracted.
  std::optional<double> mean_squared_error;
  std::optional<double> max_error;
  std::optional<double> agreement;  // For booleans and indices: the share of equal elements.

  // As in ErrorSums.
  std::uint64_t elements = 0;
  std::uint64_t masked = 0;
  std::uint64_t non_finite = 0;
  std::uint64_t mismatched = 0;
  // Padding was to be left out, but its place in this tensor is not known.
  bool includes_padding = false;

  std::optional<Histogram> histogram;
  std::optional<Histogram> error_histogram;  // Of candidate minus reference, under Candidate.
  std::optional<Problem> problem;            // Why there is no figure.
  std::vector<SampleFigure> worst_samples;   // A few, the worst first.

  // For an output that is read as logits along its last axis.
  std::optional<double> top1_agreement;
  std::optional<double> kl_divergence;  // Of the candidate from the reference, in nats per row.

  // For an output: its worst channel and, if it is a concatenation, each piece in order.
  std::optional<ChannelFigure> worst_channel;
  std::vector<Measurement> parts;
  std::string source;  // For a part: the module or the node that it comes from.
  // What the figures were derived from. Absent where nothing was compared, and in a report that
  // holds only ratios.
  std::optional<ErrorSums> sums;

  // Whether it has no figure because a device gave no tensor for it.
  bool is_unrecorded() const { return problem && problem->reason == Problem::Reason::NotRecorded; }
  // Whether only the share of equal elements applies, as for booleans and indices.
  bool is_discrete() const { return agreement && !sqnr; }
};

// Derives every figure that the sums allow. The histograms and the worst samples are left empty.
Measurement measurement_of(const ErrorSums& sums);

// A pointer to the measurement, or null if there is none.
inline const Measurement* if_any(const std::optional<Measurement>& measurement) {
  return measurement ? &*measurement : nullptr;
}

}  // namespace twinlens
