// Orders figures from worst to best, the same way wherever they are shown.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/results/report.h"

namespace twinlens {

// An SQNR as one number: infinity if the tensors are identical, and minus infinity for noise with
// no signal.
double sortable_db(const Sqnr& sqnr);

// The same for a measurement, with minus infinity also for NaNs that only one side has. Absent for
// null, and where no SQNR applies.
std::optional<double> sortable_db(const Measurement* measurement);

// The part of an output that has the lowest SQNR, or the whole if no part is worse.
const Measurement& worst_part(const Measurement& output);

// The worst of these measurements and of their parts, or null if there are none.
const Measurement* worst_result(std::span<const Measurement> results);

// The worst of a pair's results, or null before a run.
inline const Measurement* worst_result(const PairMeasurements& pair) {
  return worst_result(pair.results);
}

// The worst of a candidate's outputs, or null before a run.
inline const Measurement* worst_output(const Comparison& comparison) {
  return worst_result(comparison.measurements.outputs);
}

// The indices of all pairs, from the lowest SQNR up. Pairs with no SQNR come last.
std::vector<std::size_t> worst_first(const Comparison& comparison);

// Turns a figure that is worse the higher it is into one that is worse the lower it is.
inline std::optional<double> negated(std::optional<double> number) {
  return number ? std::optional(-*number) : std::nullopt;
}

}  // namespace twinlens
