// What a diagnosis adds to a report: why the error arises, and what would mend it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>
#include "core/report/measurement.h"

namespace twinlens {

// One entry for each `width` neighbouring channels; its SQNR is the worst of theirs.
struct Channels {
  std::size_t count = 0;
  std::size_t width = 1;
  std::vector<double> low;
  std::vector<double> high;
  std::vector<std::optional<double>> sqnr_db;
  std::vector<std::size_t> outliers;  // Channels whose peak dwarfs the median one's.
  double peak_ratio = 0;              // The largest peak over the median one.
  std::optional<double> typical_db;   // The median channel's SQNR, from rounding alone.
};

// What goes into a quantizer, against what comes out of it.
struct QuantizerFigures {
  std::optional<Measurement> noise;
  std::optional<double> clipped_share;   // Of the elements.
  std::optional<double> clipping_share;  // Of the noise; the rest is rounding.
  std::optional<std::uint64_t> levels_used;
  std::optional<Channels> channels;
};

struct Finding {
  std::string cause;
  std::vector<std::string> nodes;  // The candidate's.
  std::optional<std::size_t> quantizer;
  std::optional<double> gain_db;
  std::string message;
  std::string remedy;
};

// A change to a candidate that is only supposed.
struct Supposition {
  std::string action;  // "bypass" or "requantize" a quantizer, or "float" for a module or a pair.
  std::string target;
  std::optional<int> bits;
  std::optional<double> low;
  std::optional<double> high;

  bool operator==(const Supposition&) const = default;
};

struct ModuleFigure {
  std::string module;
  std::optional<Sqnr> local;
  std::string problem;
};

// The first output on the samples that a recipe's search did not see.
struct RecipeCheck {
  std::size_t samples = 0;
  Sqnr before;
  Sqnr after;
};

// Layers to leave in float. Every figure in it was measured by a run.
struct Recipe {
  struct Point {
    std::size_t layers = 0;
    std::uint64_t weight_bytes = 0;
    Sqnr output;
  };

  std::size_t samples = 0;  // That chose it; 0 where a report does not say.
  std::optional<RecipeCheck> check;
  std::string caution;
  double target_db = 0;
  bool reached = false;
  std::vector<std::string> float_modules;
  Point result;
  std::vector<Point> curve;  // From the candidate as it is, by size.
};

}  // namespace twinlens
