// How far a candidate's tensor is from the reference's, pooled over all samples.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/index.h"

namespace twinlens {

// No `db` means identical tensors if `exact`, and otherwise noise with no signal.
struct Sqnr {
  std::optional<double> db;
  bool exact = false;
};

// Bins of equal width. A side that does not apply has no counts.
struct Histogram {
  double low = 0;
  double high = 1;
  Sides<std::vector<std::uint64_t>> counts;
};

struct SampleFigure {
  std::size_t sample = 0;
  double sqnr_db = 0;
};

// A figure that does not apply is absent.
struct Measurement {
  std::optional<Sqnr> sqnr;
  std::optional<double> cosine;
  std::optional<double> correlation;  // The cosine, with each side's mean taken off.
  std::optional<double> mean_squared_error;
  std::optional<double> max_error;
  std::optional<double> agreement;  // For booleans and indices: the share that is equal.

  std::uint64_t elements = 0;    // Those that the figures and histograms cover.
  std::uint64_t masked = 0;      // Left out: an attention mask's lowest value on both sides.
  std::uint64_t non_finite = 0;  // Left out: NaN or infinite on either side.
  std::uint64_t mismatched = 0;  // Of the non-finite: not the same on the other side.

  std::optional<Histogram> histogram;
  std::optional<Histogram> error_histogram;  // Candidate minus reference, under Candidate.
  std::string problem;                       // Why there is no figure.
  std::vector<SampleFigure> worst_samples;   // A few, the worst first.

  // For an output that is read as logits along its last axis.
  std::optional<double> top1_agreement;
  std::optional<double> kl_divergence;  // Of the candidate from the reference, in nats a row.
};

}  // namespace twinlens
