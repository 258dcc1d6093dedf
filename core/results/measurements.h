// The second of the three results: what running the two models on samples showed. It depends on
// the structure and on the samples.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/results/change.h"
#include "core/results/deployment.h"
#include "core/results/measurement.h"
#include "core/results/metrics.h"
#include "core/results/origin.h"

namespace twinlens {

// What was measured at one pair.
struct PairMeasurements {
  std::vector<Measurement> results;  // One for each of `Pair::results`, with accumulated error.
  std::optional<Measurement> local;  // The error that the pair makes itself.
  std::optional<double> drop_db;     // The SQNR of its worst input, minus its own SQNR.
  // Its inputs agree but its results are uncorrelated, so the match may be wrong.
  bool is_doubtful = false;
  // On a device: its result, compared with the file's on the device's own earlier tensors.
  std::optional<Sqnr> device;
  std::optional<Headroom> headroom;  // In a simulated type.

  // The first result's measurement, or null if there is none.
  const Measurement* activation() const { return results.empty() ? nullptr : results.data(); }
};

// The range and the SQNR of each channel that goes into a quantizer. Each entry of the lists stands
// for `width` neighbouring channels, and has the worst SQNR among them.
struct Channels {
  std::size_t count = 0;
  std::size_t width = 1;
  std::vector<double> low;
  std::vector<double> high;
  std::vector<std::optional<double>> sqnr_db;
  std::vector<std::size_t> outliers;  // The channels whose peak is far above the median channel's.
  double peak_ratio = 0;              // The largest peak, divided by the median peak.
  std::optional<double> typical_db;   // The median channel's SQNR, from rounding alone.
};

// How much of what goes into a quantizer lies outside its range. Two sets of samples add up.
struct ClippingSums {
  std::uint64_t elements = 0;
  std::uint64_t clipped = 0;
  double noise = 0;           // The sum of squared errors.
  double clipping_noise = 0;  // The part of `noise` that the clipped elements make.

  // Adds the sums of other samples.
  ClippingSums& operator+=(const ClippingSums& other);
};

// What comes out of one quantizer, compared with what goes in.
struct QuantizerFigures {
  std::optional<Measurement> noise;
  std::optional<double> clipped_share;   // The share of elements that are clipped.
  std::optional<double> clipping_share;  // The share of the noise that clipping makes.
  std::optional<std::uint64_t> levels_used;
  std::optional<Channels> channels;
  std::optional<ValueRange>
      input_range;  // From the least to the largest finite value that goes in.
  std::optional<ClippingSums> clipping_sums;  // What the two shares were derived from.

  // Keeps the sums, and derives the two shares from them.
  void set_clipping(const ClippingSums& sums);
};

// The error that a whole module makes itself.
struct ModuleFigure {
  std::string module;
  Measurement local;
};

// What a run measured for one candidate. The lists follow those of its Structure, and are empty
// before a run.
struct Measurements {
  std::vector<PairMeasurements> pairs;
  std::vector<Measurement> outputs;
  std::vector<QuantizerFigures> quantizers;  // Empty unless they were asked for.
  std::vector<ModuleFigure> modules;         // For the modules that were asked for.
  std::optional<MeasurementsOrigin> origin;  // Absent in a report that does not record it.
  std::vector<Metric> metrics;               // The most telling first.
  std::optional<Answers> answers;
  std::optional<DeviceCheck> device;

  // These give figures that are all absent, or null, for what was not measured.
  const PairMeasurements& of_pair(std::size_t pair) const;
  const QuantizerFigures& of_quantizer(std::size_t quantizer) const;
  const Measurement* of_output(std::size_t output) const;

  // Whether any pair's local error was measured.
  bool has_local() const;
};

}  // namespace twinlens
