// Everything that a run adds up over its samples, as plain values. The sums of two threads, or of
// two shards, merge into those of one run on all their samples.
#pragma once

#include <limits>

#include "core/results/diagnosis.h"
#include "core/results/measurements.h"
#include "core/results/metric_sums.h"
#include "core/results/model_info.h"

namespace twinlens {

// ErrorSums whose JSON holds the counts of elements too. In a report, those stand beside the sums.
struct CountedSums : ErrorSums {};

// The counts of a growing histogram. The least and the largest value decide its bins.
struct HistogramSums {
  double least = std::numeric_limits<double>::infinity();
  double most = -std::numeric_limits<double>::infinity();
  Sides<std::vector<std::uint64_t>> counts;
};

// The sums of one place at which two tensors are compared.
struct TensorSums {
  CountedSums errors;
  HistogramSums values;
  HistogramSums differences;
  bool is_used = false;
  bool includes_padding = false;
  std::optional<Problem> problem;
  std::vector<SampleFigure> worst_samples;
};

// The sums of one output.
struct OutputSums {
  TensorSums whole;
  std::vector<TensorSums> parts;
  bool has_channels = false;
  std::int64_t channel_axis = 0;
  std::vector<double> by_channel;  // The rows of OutputStatistics, one after another.
};

// The sums of one quantizer.
struct QuantizerSums {
  TensorSums noise;
  std::vector<double> levels;
  ClippingSums clipping;
  std::optional<ValueRange> range;
  bool channels_vary = false;
  std::vector<double> by_channel;  // The rows of QuantizerStatistics, one after another.
};

// The sums of one candidate's run beside the reference.
struct CandidateSums {
  std::vector<TensorSums> results;
  std::vector<TensorSums> locals;
  std::vector<OutputSums> outputs;
  std::vector<QuantizerSums> quantizers;
  TaskSums task;
  Sides<TypesByName> seen_types;
};

// The sums of every output in each run of a sweep.
struct SweepSums {
  // The sums of one run.
  struct Outputs {
    // For each output: the sums of the whole, and then of each of its parts. Sums are absent if
    // they could not be compared in one of the samples.
    std::vector<std::vector<std::optional<CountedSums>>> errors;
    TaskSums task;  // The objective's metric first, if it has one.

    // Adds the sums of the same run on other samples.
    void merge(const Outputs& other);
  };

  std::size_t samples = 0;
  Outputs base;  // With no variant applied.
  std::vector<Outputs> variants;

  // Adds the sums of the same sweep over other samples.
  void merge(const SweepSums& other);
};

// Each output's figures, derived from its sums. A metric judges its output as a whole, so that
// output has no parts.
OutputFigures output_figures(const SweepSums::Outputs& outputs);

// Throws Damaged unless sums that were read from a file have the shape of this run's.
void require_fitting_sums(bool fit);

}  // namespace twinlens
