#include "core/analysis/statistics.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace twinlens {

// Small enough to stay in the first-level cache through every pass over it.
struct Statistics::Chunk {
  static constexpr std::size_t capacity = 1024;

  std::size_t size = 0;
  std::array<double, capacity> reference{};
  std::array<double, capacity> candidate{};
  std::array<double, capacity> error{};

  Sums sums;
  double least = 0;
  double most = 0;
  double least_error = 0;
  double most_error = 0;

  void summarise() {
    double signal = 0;
    double energy = 0;
    double product = 0;
    double noise = 0;
    double low = std::numeric_limits<double>::infinity();
    double high = -low;
    double low_error = low;
    double high_error = high;
#pragma omp simd reduction(+ : signal, energy, product, noise) reduction(min : low, low_error) \
    reduction(max : high, high_error)
    for (std::size_t at = 0; at < size; ++at) {
      const double r = reference[at];
      const double c = candidate[at];
      const double e = error[at] = c - r;
      signal += r * r;
      energy += c * c;
      product += r * c;
      noise += e * e;
      // Not std::min, whose references keep the compiler from vectorising this.
      const double smaller = r < c ? r : c;
      const double larger = r < c ? c : r;
      low = smaller < low ? smaller : low;
      high = larger > high ? larger : high;
      low_error = e < low_error ? e : low_error;
      high_error = e > high_error ? e : high_error;
    }
    sums = {signal, energy, product, noise};
    least = low;
    most = high;
    least_error = low_error;
    most_error = high_error;
  }
};

void Statistics::leave_out(Chunk& chunk, const Sides<double>& mask_limits) {
  std::size_t kept = 0;
  for (std::size_t at = 0; at < chunk.size; ++at) {
    const double r = chunk.reference[at];
    const double c = chunk.candidate[at];
    if (r <= mask_limits[Reference] && c <= mask_limits[Candidate]) {
      ++counts_.masked;
    } else if (!std::isfinite(r) || !std::isfinite(c)) {
      ++counts_.non_finite;
      if (r != c && (!std::isnan(r) || !std::isnan(c))) ++counts_.mismatched;
    } else {
      chunk.reference[kept] = r;
      chunk.candidate[kept++] = c;
    }
  }
  chunk.size = kept;
}

void Statistics::add_chunk(Chunk& chunk, const Sides<double>& mask_limits) {
  chunk.summarise();
  if (!std::isfinite(chunk.sums.signal + chunk.sums.energy) ||
      chunk.least <= std::ranges::max(mask_limits)) {
    leave_out(chunk, mask_limits);
    chunk.summarise();
  }
  if (chunk.size == 0) return;
  counts_.elements += chunk.size;
  sums_.signal += chunk.sums.signal;
  sums_.energy += chunk.sums.energy;
  sums_.product += chunk.sums.product;
  sums_.noise += chunk.sums.noise;
  max_error_ = std::max({max_error_, -chunk.least_error, chunk.most_error});

  values_.cover(chunk.least, chunk.most);
  values_.count(Reference, std::span(chunk.reference).first(chunk.size));
  values_.count(Candidate, std::span(chunk.candidate).first(chunk.size));
  if (!std::isfinite(max_error_)) return;
  errors_.cover(chunk.least_error, chunk.most_error);
  errors_.count(Candidate, std::span(chunk.error).first(chunk.size));
}

template <typename Real>
void Statistics::add(std::span<const Real> reference, std::span<const Real> candidate,
                     const Sides<double>& mask_limits) {
  Chunk chunk;
  for (std::size_t start = 0; start < reference.size(); start += Chunk::capacity) {
    chunk.size = std::min(Chunk::capacity, reference.size() - start);
#pragma omp simd
    for (std::size_t at = 0; at < chunk.size; ++at) {
      chunk.reference[at] = reference[start + at];
      chunk.candidate[at] = candidate[start + at];
    }
    add_chunk(chunk, mask_limits);
  }
}

template void Statistics::add(std::span<const float>, std::span<const float>, const Sides<double>&);
template void Statistics::add(std::span<const double>, std::span<const double>,
                              const Sides<double>&);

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
  result.mean_squared_error = sums_.noise / static_cast<double>(result.elements);
  result.max_error = max_error_;
  result.error_histogram = errors_.histogram();
  return result;
}

}  // namespace twinlens
