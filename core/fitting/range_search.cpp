#include "core/fitting/range_search.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>

namespace twinlens {
namespace {

constexpr unsigned dropped_bits = 17;  // That leaves 64 bins from one power of two to the next.
constexpr std::size_t bin_count = std::size_t{1} << (32 - dropped_bits);
// Gradients are measured on few samples, so every value gets this share of their mean too.
constexpr double least_weight = 0.1;
// Clipped values all err in one direction, so their errors add up more than rounding errors do.
constexpr double clipping_penalty = 3;
constexpr double room_for_other_samples = 1.1;
constexpr double least_mask = 50;
constexpr double room_for_a_mask =
    10;  // A score that is so much lower gets no weight in a softmax.

}  // namespace

Grid GridFamily::covering(ValueRange range) const {
  if (bounds) range = {std::max(range.low, bounds->low), std::min(range.high, bounds->high)};
  const double low = std::min(range.low, 0.0);
  const double high = std::max(range.high, 0.0);
  Grid grid = levels;
  const double steps = grid.highest_level - grid.lowest_level;
  const double scale =
      is_symmetric ? std::max(-low, high) / std::floor(steps / 2) : (high - low) / steps;
  grid.scale = static_cast<float>(std::max(scale, 1e-12));
  grid.zero_point =
      grid.lowest_level +
      (is_symmetric ? std::ceil(steps / 2) : std::min(std::round(-low / grid.scale), steps));
  return grid;
}

GridFamily GridFamily::widened() const {
  return {{.lowest_level = -0x1p15, .highest_level = 0x1p15 - 1}, is_symmetric, bounds};
}

void ImportanceHistogram::add(std::span<const float> values, std::span<const float> gradients) {
  weights_.resize(bin_count);
  const double total =
      std::transform_reduce(gradients.begin(), gradients.end(), gradients.begin(), 0.0);
  const double floor = least_weight * total / static_cast<double>(gradients.size());
  for (std::size_t at = 0; at < values.size(); ++at) {
    const float square = gradients[at] * gradients[at];
    least_ = std::min(least_, values[at]);
    weights_[std::bit_cast<std::uint32_t>(values[at]) >> dropped_bits] +=
        square > 1e-20 * floor ? square + floor : 0;
  }
}

void ImportanceHistogram::merge(const ImportanceHistogram& other) {
  weights_.resize(bin_count);
  for (std::size_t at = 0; at < other.weights_.size(); ++at) weights_[at] += other.weights_[at];
  least_ = std::min(least_, other.least_);
}

std::vector<ImportanceHistogram::Bin> ImportanceHistogram::bins() const {
  std::vector<Bin> filled;
  for (std::uint32_t at = 0; at < weights_.size(); ++at) {
    const auto middle = std::bit_cast<float>((at << dropped_bits) | (1U << (dropped_bits - 1)));
    // Zero is on every grid.
    if (weights_[at] > 0 && std::isnormal(middle)) filled.push_back({middle, weights_[at]});
  }
  return filled;
}

double ImportanceHistogram::noise_in(const std::vector<Bin>& bins, const Grid& grid) {
  const double rounding = grid.scale * grid.scale / 12;
  double noise = 0;
  for (const auto& [value, weight] : bins) {
    const double beyond = std::max({grid.low() - value, value - grid.high(), 0.0});
    const double own = std::abs(value) < grid.scale / 2 ? value * value : rounding;
    noise += weight * (own + (clipping_penalty * beyond * beyond));
  }
  return noise;
}

double ImportanceHistogram::noise_of(const Grid& grid) const { return noise_in(bins(), grid); }

ValueRange ImportanceHistogram::needed_range() const {
  ValueRange range;
  for (const Bin& bin : bins()) {
    range = {std::min(range.low, bin.value), std::max(range.high, bin.value)};
  }
  if (least_ < std::min(-least_mask, 2 * range.low)) range.low -= room_for_a_mask;
  return range;
}

Grid ImportanceHistogram::best_grid(const GridFamily& family) const {
  constexpr int tries = 24;
  constexpr double each_try = 0.88;
  const std::vector<Bin> filled = bins();
  const ValueRange whole = needed_range();
  const bool has_mask = least_ < std::min(-least_mask, 2 * whole.low);
  ValueRange best = whole;
  double lowest = noise_in(filled, family.covering(best));
  for (const auto end : {&ValueRange::high, &ValueRange::low, &ValueRange::high}) {
    ValueRange trial = best;
    for (int at = 0; at < tries && (end == &ValueRange::high || !has_mask); ++at) {
      trial.*end = whole.*end * std::pow(each_try, at);
      if (family.is_symmetric) {
        trial = {whole.low * std::pow(each_try, at), whole.high * std::pow(each_try, at)};
      }
      if (const double noise = noise_in(filled, family.covering(trial)); noise < lowest) {
        lowest = noise;
        best = trial;
      }
    }
  }
  return family.covering({best.low * room_for_other_samples, best.high * room_for_other_samples});
}

}  // namespace twinlens
