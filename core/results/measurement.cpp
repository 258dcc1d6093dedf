#include "core/results/measurement.h"

#include <algorithm>
#include <cmath>

namespace twinlens {
namespace {

std::optional<double> correlation_of(const ErrorSums& sums) {
  const auto count = static_cast<double>(sums.elements);
  const auto [ours, theirs] = sums.totals;
  const Sides<double> spread{sums.signal - (ours * ours / count),
                             sums.candidate_energy - (theirs * theirs / count)};
  // A nearly constant tensor's spread is lost in the rounding of these sums.
  if (spread[Reference] <= 1e-4 * sums.signal ||
      spread[Candidate] <= 1e-4 * sums.candidate_energy) {
    return std::nullopt;
  }
  return std::clamp((sums.product - (ours * theirs / count)) / std::sqrt(spread[Reference]) /
                        std::sqrt(spread[Candidate]),
                    -1.0, 1.0);
}

void add_ratios(const ErrorSums& sums, Measurement& result) {
  Sqnr& sqnr = result.sqnr.emplace(Sqnr{.exact = sums.max_error == 0});
  if (sums.noise > 0 && sums.signal > 0) {
    sqnr.db = 10 * (std::log10(sums.signal) - std::log10(sums.noise));
  }
  if (sums.signal > 0 && sums.candidate_energy > 0) {
    result.cosine = std::clamp(
        sums.product / std::sqrt(sums.signal) / std::sqrt(sums.candidate_energy), -1.0, 1.0);
  }
  result.correlation = correlation_of(sums);
  result.mean_squared_error = sums.noise / static_cast<double>(sums.elements);
  result.max_error = sums.max_error;
}

}  // namespace

ErrorSums& ErrorSums::operator+=(const ErrorSums& other) {
  signal += other.signal;
  candidate_energy += other.candidate_energy;
  product += other.product;
  noise += other.noise;
  for (const Side side : both_sides) totals[side] += other.totals[side];
  max_error = std::max(max_error, other.max_error);
  elements += other.elements;
  masked += other.masked;
  non_finite += other.non_finite;
  mismatched += other.mismatched;
  overflowed += other.overflowed;
  are_quantities |= other.are_quantities;
  if (other.equal) equal = equal.value_or(0) + *other.equal;
  rows += other.rows;
  rows_with_same_top1 += other.rows_with_same_top1;
  kl_divergence += other.kl_divergence;
  return *this;
}

Measurement measurement_of(const ErrorSums& sums) {
  Measurement result{.elements = sums.elements,
                     .masked = sums.masked,
                     .non_finite = sums.non_finite,
                     .mismatched = sums.mismatched,
                     .sums = sums};
  if (sums.elements == 0) {
    result.problem = {Problem::Reason::NoElements};
    return result;
  }
  if (sums.equal) {
    result.agreement = static_cast<double>(*sums.equal) / static_cast<double>(sums.elements);
    if (!sums.are_quantities) return result;
  }
  if (!std::isfinite(sums.signal + sums.candidate_energy + sums.noise) ||
      (sums.noise == 0 && sums.max_error > 0)) {
    result.problem = {Problem::Reason::OutOfRange};
  } else {
    add_ratios(sums, result);
  }
  if (sums.rows > 0 && std::isfinite(sums.kl_divergence)) {
    const auto rows = static_cast<double>(sums.rows);
    result.top1_agreement = static_cast<double>(sums.rows_with_same_top1) / rows;
    result.kl_divergence = std::max(sums.kl_divergence / rows, 0.0);
  }
  return result;
}

}  // namespace twinlens
