#include "core/analysis/statistics.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include "core/base/vectorised.h"

namespace twinlens {
namespace {

struct Summary {
  Statistics::Sums sums;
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
  return {{signal, energy, product, noise, {ours, theirs}}, low, high, low_error, high_error};
}

TWINLENS_VECTORISED Summary summarise(const float* reference, const float* candidate, float* error,
                                      std::size_t size) {
  return summarise_as(reference, candidate, error, size);
}

TWINLENS_VECTORISED Summary summarise(const double* reference, const double* candidate,
                                      double* error, std::size_t size) {
  return summarise_as(reference, candidate, error, size);
}

// One chunk's sums are good to six digits in single precision, unless its squares leave that range.
bool is_ordinary(const Summary& summary, const Sides<double>& mask_limits) {
  const auto squares_well = [](double peak) { return peak == 0 || (peak > 1e-12 && peak < 1e12); };
  return std::isfinite(summary.sums.signal + summary.sums.energy) &&
         summary.least > std::ranges::max(mask_limits) &&
         squares_well(std::max(-summary.least, summary.most)) &&
         squares_well(std::max(-summary.least_error, summary.most_error)) &&
         (summary.sums.signal > 1e-24 || summary.sums.noise == 0);
}

}  // namespace

// Small enough to stay in the first-level cache through every pass over it.
template <typename Real>
struct Statistics::Chunk {
  Chunk(std::span<const Real> ours, std::span<const Real> theirs)
      : reference(ours),
        candidate(theirs),
        summary(summarise(ours.data(), theirs.data(), error.data(), ours.size())) {}

  std::span<const Real> reference;
  std::span<const Real> candidate;
  std::array<Real, Bins::most_at_once> error;
  Summary summary;
};

Statistics::Sums& Statistics::Sums::operator+=(const Sums& other) {
  signal += other.signal;
  energy += other.energy;
  product += other.product;
  noise += other.noise;
  for (const Side side : both_sides) plain[side] += other.plain[side];
  return *this;
}

template <typename Real>
Statistics::Sums Statistics::record(const Chunk<Real>& chunk) {
  const Summary& summary = chunk.summary;
  counts_.elements += chunk.reference.size();
  max_error_ = std::max({max_error_, -summary.least_error, summary.most_error});
  if (!with_histograms_) return summary.sums;
  values_.cover(summary.least, summary.most);
  values_.count(Reference, chunk.reference);
  values_.count(Candidate, chunk.candidate);
  if (!std::isfinite(max_error_)) return summary.sums;
  errors_.cover(summary.least_error, summary.most_error);
  errors_.count(Candidate, std::span<const Real>(chunk.error).first(chunk.reference.size()));
  return summary.sums;
}

template <typename Real>
Statistics::Sums Statistics::add_with_care(std::span<const Real> reference,
                                           std::span<const Real> candidate,
                                           const Sides<double>& mask_limits) {
  Sides<std::array<double, Bins::most_at_once>> kept;
  std::size_t size = 0;
  for (std::size_t at = 0; at < reference.size(); ++at) {
    const double r = reference[at];
    const double c = candidate[at];
    if (r <= mask_limits[Reference] && c <= mask_limits[Candidate]) {
      ++counts_.masked;
    } else if (!std::isfinite(r) || !std::isfinite(c)) {
      ++counts_.non_finite;
      if (r != c && (!std::isnan(r) || !std::isnan(c))) ++counts_.mismatched;
    } else {
      kept[Reference][size] = r;
      kept[Candidate][size++] = c;
    }
  }
  return size == 0 ? Sums()
                   : record(Chunk<double>({kept[Reference].data(), size},
                                          {kept[Candidate].data(), size}));
}

template <typename Real>
Statistics::Sums Statistics::add(std::span<const Real> reference, std::span<const Real> candidate,
                                 const Sides<double>& mask_limits) {
  Sums sums;
  for (std::size_t start = 0; start < reference.size(); start += Bins::most_at_once) {
    const std::size_t size = std::min(Bins::most_at_once, reference.size() - start);
    const Chunk<Real> chunk(reference.subspan(start, size), candidate.subspan(start, size));
    sums += is_ordinary(chunk.summary, mask_limits)
                ? record(chunk)
                : add_with_care(chunk.reference, chunk.candidate, mask_limits);
  }
  sums_ += sums;
  return sums;
}

template Statistics::Sums Statistics::add(std::span<const float>, std::span<const float>,
                                          const Sides<double>&);
template Statistics::Sums Statistics::add(std::span<const double>, std::span<const double>,
                                          const Sides<double>&);

void Statistics::merge(const Statistics& other) {
  sums_ += other.sums_;
  max_error_ = std::max(max_error_, other.max_error_);
  for (const auto count : {&Measurement::elements, &Measurement::masked, &Measurement::non_finite,
                           &Measurement::mismatched}) {
    counts_.*count += other.counts_.*count;
  }
  values_.merge(other.values_);
  errors_.merge(other.errors_);
}

Measurement Statistics::result() const {
  Measurement result = counts_;
  result.histogram = values_.histogram();
  if (result.elements == 0) {
    result.problem = "no element can be compared";
    return result;
  }
  if (!std::isfinite(sums_.signal + sums_.energy + sums_.noise) ||
      (sums_.noise == 0 && max_error_ > 0)) {
    result.problem = "the values are too large or too small to square in double precision";
    return result;
  }
  Sqnr sqnr{.exact = max_error_ == 0};
  if (sums_.noise > 0 && sums_.signal > 0) {
    sqnr.db = 10 * (std::log10(sums_.signal) - std::log10(sums_.noise));
  }
  result.sqnr = sqnr;
  if (sums_.signal > 0 && sums_.energy > 0) {
    result.cosine =
        std::clamp(sums_.product / std::sqrt(sums_.signal) / std::sqrt(sums_.energy), -1.0, 1.0);
  }
  const auto count = static_cast<double>(result.elements);
  const auto [ours, theirs] = sums_.plain;
  const Sides<double> spread{sums_.signal - (ours * ours / count),
                             sums_.energy - (theirs * theirs / count)};
  // A nearly constant tensor's spread is lost in the rounding of these sums.
  if (spread[Reference] > 1e-4 * sums_.signal && spread[Candidate] > 1e-4 * sums_.energy) {
    result.correlation = std::clamp((sums_.product - (ours * theirs / count)) /
                                        std::sqrt(spread[Reference]) / std::sqrt(spread[Candidate]),
                                    -1.0, 1.0);
  }
  result.mean_squared_error = sums_.noise / static_cast<double>(result.elements);
  result.max_error = max_error_;
  result.error_histogram = errors_.histogram();
  return result;
}

}  // namespace twinlens
