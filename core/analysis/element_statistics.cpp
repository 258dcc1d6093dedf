#include "core/analysis/element_statistics.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include "core/base/vectorised.h"

namespace twinlens {
namespace {

constexpr double half_of_float16 = 32752;

struct Summary {
  ErrorSums sums;
  double least = 0;
  double most = 0;
  double least_error = 0;
  double most_error = 0;
};

template <typename Real>
[[gnu::always_inline]] inline Summary summarise_as(const Real* reference, const Real* candidate,
                                                   Real* error, std::size_t size) {
  Real signal = 0;
  Real energy = 0;
  Real product = 0;
  Real noise = 0;
  Real ours = 0;
  Real theirs = 0;
  Real low = std::numeric_limits<Real>::infinity();
  Real high = -low;
  Real low_error = low;
  Real high_error = high;
#pragma omp simd reduction(+ : signal, energy, product, noise, ours, theirs) \
    reduction(min : low, low_error) reduction(max : high, high_error)
  for (std::size_t at = 0; at < size; ++at) {
    const Real r = reference[at];
    const Real c = candidate[at];
    const Real e = error[at] = c - r;
    signal += r * r;
    energy += c * c;
    product += r * c;
    noise += e * e;
    ours += r;
    theirs += c;
    // Not std::min, whose references keep the compiler from vectorising this.
    const Real smaller = r < c ? r : c;
    const Real larger = r < c ? c : r;
    low = smaller < low ? smaller : low;
    high = larger > high ? larger : high;
    low_error = e < low_error ? e : low_error;
    high_error = e > high_error ? e : high_error;
  }
  const double max_error = std::max(-low_error, high_error);
  return {{signal, energy, product, noise, {ours, theirs}, max_error, size},
          low,
          high,
          low_error,
          high_error};
}

TWINLENS_VECTORISED Summary summarise(const float* reference, const float* candidate, float* error,
                                      std::size_t size) {
  return summarise_as(reference, candidate, error, size);
}

TWINLENS_VECTORISED Summary summarise(const double* reference, const double* candidate,
                                      double* error, std::size_t size) {
  return summarise_as(reference, candidate, error, size);
}

// Whether the chunk's sums can be used as they are. They are good to six digits in single
// precision, unless it holds masks or NaNs, or its squares leave the range of a float.
bool is_ordinary(const Summary& summary, const Sides<double>& mask_limits) {
  const auto squares_well = [](double peak) { return peak == 0 || (peak > 1e-12 && peak < 1e12); };
  return std::isfinite(summary.sums.signal + summary.sums.candidate_energy) &&
         summary.least > std::ranges::max(mask_limits) &&
         squares_well(std::max(-summary.least, summary.most)) &&
         squares_well(std::max(-summary.least_error, summary.most_error)) &&
         (summary.sums.signal > 1e-24 || summary.sums.noise == 0);
}

}  // namespace

// A run of elements that is small enough to stay in the first-level cache through every pass.
template <typename Real>
struct ElementStatistics::Chunk {
  Chunk(std::span<const Real> ours, std::span<const Real> theirs)
      : reference(ours),
        candidate(theirs),
        summary(summarise(ours.data(), theirs.data(), error.data(), ours.size())) {}

  std::span<const Real> reference;
  std::span<const Real> candidate;
  std::array<Real, GrowingHistogram::most_at_once> error;
  Summary summary;
};

template <typename Real>
ErrorSums ElementStatistics::record(const Chunk<Real>& chunk) {
  const Summary& summary = chunk.summary;

  if (!with_histograms_) return summary.sums;
  values_.cover(summary.least, summary.most);
  values_.count(Reference, chunk.reference);
  values_.count(Candidate, chunk.candidate);
  if (!std::isfinite(summary.sums.max_error)) return summary.sums;
  errors_.cover(summary.least_error, summary.most_error);
  errors_.count(Candidate, std::span<const Real>(chunk.error).first(chunk.reference.size()));
  return summary.sums;
}

template <typename Real>
ErrorSums ElementStatistics::add_irregular(std::span<const Real> reference,
                                           std::span<const Real> candidate,
                                           const Sides<double>& mask_limits) {
  Sides<std::array<double, GrowingHistogram::most_at_once>> kept;
  std::size_t size = 0;
  ErrorSums sums;
  for (std::size_t at = 0; at < reference.size(); ++at) {
    const double r = reference[at];
    const double c = candidate[at];
    if (r <= mask_limits[Reference] && c <= mask_limits[Candidate]) {
      ++sums.masked;
    } else if (!std::isfinite(r) || !std::isfinite(c)) {
      ++sums.non_finite;
      if (r != c && (!std::isnan(r) || !std::isnan(c))) ++sums.mismatched;
      if (std::isinf(c) && std::isfinite(r) && std::abs(r) > half_of_float16) ++sums.overflowed;
    } else {
      kept[Reference][size] = r;
      kept[Candidate][size++] = c;
    }
  }
  if (size > 0) {
    sums += record(Chunk<double>({kept[Reference].data(), size}, {kept[Candidate].data(), size}));
  }
  return sums;
}

template <typename Real>
ErrorSums ElementStatistics::add(std::span<const Real> reference, std::span<const Real> candidate,
                                 const Sides<double>& mask_limits) {
  ErrorSums sums;
  for (std::size_t start = 0; start < reference.size(); start += GrowingHistogram::most_at_once) {
    const std::size_t size = std::min(GrowingHistogram::most_at_once, reference.size() - start);
    const Chunk<Real> chunk(reference.subspan(start, size), candidate.subspan(start, size));
    sums += is_ordinary(chunk.summary, mask_limits)
                ? record(chunk)
                : add_irregular(chunk.reference, chunk.candidate, mask_limits);
  }
  sums_ += sums;
  return sums;
}

template ErrorSums ElementStatistics::add(std::span<const float>, std::span<const float>,
                                          const Sides<double>&);
template ErrorSums ElementStatistics::add(std::span<const double>, std::span<const double>,
                                          const Sides<double>&);

void ElementStatistics::merge(const TensorSums& other) {
  sums_ += other.errors;
  values_.merge(other.values);
  errors_.merge(other.differences);
}

Measurement ElementStatistics::result(ErrorSums more) const {
  Measurement result = measurement_of(more += sums_);
  result.histogram = values_.histogram();
  if (result.sqnr) result.error_histogram = errors_.histogram();
  return result;
}

}  // namespace twinlens
