// The table of pairs: its columns, as the window, the terminal, CSV and HTML show them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/results/report.h"
#include "core/text/figure_names.h"

namespace twinlens {

// One row of the table: a pair, and what was measured there.
struct PairRow {
  PairRow(const Comparison& comparison, std::size_t index)
      : pair(comparison.pairs()[index]), figures(comparison.measurements.of_pair(index)) {}

  const Pair& pair;
  const PairMeasurements& figures;
};

// One column of the table of pairs.
struct Column {
  FigureName name;
  std::string (*text)(PairRow);
  // The number to sort by, where lower is worse. Null for a column that holds no figure.
  std::optional<double> (*rank)(PairRow) = nullptr;
};

// All columns, from left to right.
std::span<const Column> pair_columns();

// Where the three SQNRs stand among `pair_columns`.
inline constexpr int sqnr_column = 3;
inline constexpr int local_column = 4;
inline constexpr int weight_column = 6;

// Whether the pair only passes on its input's figures, as a view or a dropout does.
bool repeats_its_input(const Comparison& comparison, std::size_t pair);

// The indices of the pairs from the lowest SQNR up, without those that repeat their input.
std::vector<std::size_t> worst_pairs(const Comparison& comparison);

// For each pair of the candidate `shown`, the worst result of the candidate `other` at the same
// value of the reference, or null.
std::vector<const Measurement*> same_results(const Report& report, std::size_t shown,
                                             std::size_t other);

// A CSV row for each result of each pair of each candidate, in model order and at full precision.
std::string pairs_csv(const Report& report);

}  // namespace twinlens
