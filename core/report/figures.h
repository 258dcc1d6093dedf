// Ranks figures, the same way wherever they are shown.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/report/report.h"

namespace twinlens {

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

// For ranking a figure that is worse the higher it is.
inline std::optional<double> negated(std::optional<double> number) {
  return number ? std::optional(-*number) : std::nullopt;
}

// For each of one side's nodes, the pair that it is in, or null.
std::vector<const Pair*> pairs_by_node(const ModelInfo& model, const Comparison& comparison,
                                       Side side);

// Whether it rounds the pair's input, rather than its result.
inline bool precedes(const QuantizerInfo& quantizer, const Pair& pair, Side side) {
  return quantizer.is_dynamic || quantizer.nodes[0] < pair.operators[0][side];
}

// The pair where the SQNR drops most, or `none` if it nowhere drops by 3 dB.
std::size_t steepest_drop(const Comparison& comparison);

// The first pair that differs by more than float rounding, or `none` if that one keeps 30 dB. A
// fall from exact has no size, so it is never the steepest drop.
std::size_t sharp_parting(const Comparison& comparison);

// Sets each pair's `drop_db`.
void compute_drops(const ModelInfo& reference, Comparison& comparison);

}  // namespace twinlens
