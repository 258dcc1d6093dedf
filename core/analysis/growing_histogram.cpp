#include "core/analysis/growing_histogram.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include "core/base/vectorised.h"

namespace twinlens {
namespace {

constexpr std::int64_t fewest_bins = 32;
// Bins finer than a float's own steps would show nothing more.
constexpr int finest_bits = 24;

std::int64_t bin_of(double value, int exponent) {
  return static_cast<std::int64_t>(std::floor(std::ldexp(value, -exponent)));
}

// Scaling by a power of two is exact, so single precision finds the same bins as double.
TWINLENS_VECTORISED void tally(std::span<const float> values, float scale, int first,
                               std::uint64_t* counts) {
  constexpr std::size_t lanes = 4;
  constexpr std::size_t width = 128;
  constexpr std::size_t line = 16;  // The floats in a line of the cache.
  std::array<std::uint8_t, GrowingHistogram::most_at_once> bins;
#pragma omp simd
  for (std::size_t at = 0; at < values.size(); ++at) {
    const int bin = static_cast<int>(std::floor(values[at] * scale)) - first;
    bins[at] = static_cast<std::uint8_t>(bin & static_cast<int>(width - 1));
  }
  // Neighbours often share a bin, and would wait for each other in a single table.
  std::array<std::array<std::uint32_t, width>, lanes> tables{};
  std::size_t at = 0;
  for (; at + line <= values.size(); at += line) {
    __builtin_prefetch(values.data() + values.size() + at);  // Memory is idle during the counting.
    std::array<std::uint32_t, line / lanes> words;
    std::memcpy(words.data(), &bins[at], line);
#pragma GCC unroll 16
    for (std::size_t step = 0; step < line; ++step) {
      ++tables[step % lanes][(words[step / lanes] >> (8 * (step % lanes))) & 0xffU];
    }
  }
  for (; at < values.size(); ++at) ++tables[0][bins[at]];
#pragma omp simd
  for (std::size_t bin = 0; bin < width; ++bin) {
    counts[bin] += tables[0][bin] + tables[1][bin] + tables[2][bin] + tables[3][bin];
  }
}

}  // namespace

void GrowingHistogram::cover(double least, double most) {
  if (least >= least_ && most <= most_) return;
  least_ = std::min(least_, least);
  most_ = std::max(most_, most);
  int exponent = exponent_;
  if (const double peak = std::max(-least_, most_); peak > 0) {
    exponent = std::max(exponent, std::ilogb(peak) - finest_bits);
  }
  while (bin_of(most_, exponent) - bin_of(least_, exponent) >= capacity) ++exponent;

  const std::int64_t first = bin_of(least_, exponent);
  const int doublings = std::min(exponent - exponent_, 63);
  for (std::vector<std::uint64_t>& counts : counts_) {
    if (counts.empty() || (first == first_ && doublings == 0)) continue;
    std::vector<std::uint64_t> merged(capacity);
    for (std::int64_t bin = 0; bin < capacity; ++bin) {
      const auto target =
          std::clamp<std::int64_t>(((first_ + bin) >> doublings) - first, 0, capacity - 1);
      merged[static_cast<std::size_t>(target)] += counts[static_cast<std::size_t>(bin)];
    }
    counts = std::move(merged);
  }
  exponent_ = exponent;
  first_ = first;
}

void GrowingHistogram::count(Side side, std::span<const double> values) {
  std::vector<std::uint64_t>& counts = counts_[side];
  counts.resize(capacity);
  const double scale = std::ldexp(1.0, -exponent_);
  const auto first = static_cast<double>(first_);
  // Rounding can lift a value just below the last edge onto it.
  const auto last = static_cast<int>(bin_of(most_, exponent_) - first_);
  for (const double value : values) {
    ++counts[static_cast<std::size_t>(std::min(static_cast<int>((value * scale) - first), last))];
  }
}

void GrowingHistogram::count(Side side, std::span<const float> values) {
  counts_[side].resize(capacity);
  if (least_ == most_) {
    counts_[side][0] += values.size();
    return;
  }
  if (std::abs(exponent_) > 100) {  // The scale would leave single precision's range.
    count(side, std::vector<double>(values.begin(), values.end()));
    return;
  }
  tally(values, std::ldexp(1.0F, -exponent_), static_cast<int>(first_), counts_[side].data());
}

void GrowingHistogram::merge(const HistogramSums& sums) {
  if (sums.least > sums.most) return;
  require_fitting_sums(std::isfinite(sums.least) && std::isfinite(sums.most) &&
                       std::ranges::all_of(sums.counts, [](const auto& counts) {
                         return counts.empty() || counts.size() == capacity;
                       }));
  GrowingHistogram other;
  other.cover(sums.least, sums.most);
  other.counts_ = sums.counts;
  cover(other.least_, other.most_);
  other.cover(least_, most_);
  for (const Side side : both_sides) {
    if (!other.counts_[side].empty()) counts_[side].resize(capacity);
    for (std::size_t bin = 0; bin < other.counts_[side].size(); ++bin) {
      counts_[side][bin] += other.counts_[side][bin];
    }
  }
}

std::optional<Histogram> GrowingHistogram::histogram() const {
  if (least_ > most_) return std::nullopt;
  const std::int64_t used = bin_of(most_, exponent_) - first_ + 1;
  const std::int64_t size = std::max(used, fewest_bins);
  const std::int64_t before = (size - used) / 2;
  // Where all values are equal, any width is right: take one that gives a readable axis.
  const int exponent = least_ < most_ ? exponent_ : (most_ == 0 ? 0 : std::ilogb(most_)) - 4;
  const std::int64_t first = bin_of(least_, exponent) - before;
  const auto edge = [&](std::int64_t bin) {
    return std::clamp(std::ldexp(static_cast<double>(bin), exponent),
                      std::numeric_limits<double>::lowest(), std::numeric_limits<double>::max());
  };
  Histogram histogram{edge(first), edge(first + size)};
  for (const Side side : both_sides) {
    if (counts_[side].empty()) continue;
    histogram.counts[side].resize(static_cast<std::size_t>(size));
    std::copy_n(counts_[side].begin(), used, histogram.counts[side].begin() + before);
  }
  return histogram;
}

}  // namespace twinlens
