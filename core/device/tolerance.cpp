#include "core/device/tolerance.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/empty_like.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/device/device_tensors.h"
#include "core/device/dump_names.h"
#include "core/runtime/tensors.h"

namespace twinlens {
namespace {

// The -10000 of older models is the highest mask, and a softmax makes nothing of -50.
constexpr double highest_mask = -9e3;
constexpr double highest_fill = -50;
// Integer kernels round in other ways, so this share of their levels may be off by one.
constexpr double tolerated_steps = 1.0 / 3;
// A near tie may flip any index or boolean, so this share of them may differ.
constexpr double tolerated_flips = 0.01;

Sqnr ratio_of(double signal, double noise) {
  if (noise == 0) return {.exact = true};
  const double db = 10 * std::log10(signal / noise);
  return std::isfinite(db) ? Sqnr{db} : Sqnr{};
}

}  // namespace

RoundingNoise::RoundingNoise(const Graph& graph, const Tolerance& tolerance)
    : graph_(graph), tolerance_(tolerance), generator_(at::detail::createCPUGenerator(1)) {}

at::Tensor RoundingNoise::added_to(ValueId value, const at::Tensor& tensor) {
  if (!tensor.is_floating_point() || tensor.layout() != at::kStrided || tensor.element_size() < 2 ||
      !is_recordable(graph_, value)) {
    return tensor;
  }
  if (graph_.producer_of(value)->info.trait == Trait::Random) {
    return tensor.flatten().roll(1).reshape(tensor.sizes());  // A device draws other numbers.
  }
  const at::Tensor exact = tensor.to(at::kFloat);
  const double amplitude = tolerance_.relative_error;
  // Whole numbers, such as a mask's, are exact in any type.
  return at::empty_like(exact)
      .uniform_(1 - amplitude, 1 + amplitude, generator_)
      .masked_fill_(exact.eq(exact.round()), 1)
      .mul_(exact)
      .to(tensor.scalar_type());
}

void StretchSums::add(const at::Tensor& expected, const at::Tensor& device, const at::Tensor& noisy,
                      const std::optional<Grid>& grid, std::size_t sample) {
  if (expected.sizes() != device.sizes()) {
    // Where a shape depends on the values, rounding may change it too.
    if (noisy.defined() && noisy.sizes() == expected.sizes()) {
      noise_ = std::numeric_limits<double>::infinity();
      is_within_one_level_ = false;
      worst_sample_ = sample;
    }
    return;
  }
  const at::Tensor ours = real_values(expected, grid);
  const at::Tensor theirs = real_values(device, grid);
  const bool is_discrete = !grid && !expected.is_floating_point() && !expected.is_quantized();
  // Where the file masks a position, the device may have any low number, but no other.
  const at::Tensor is_masked =
      ours.le(grid || is_discrete ? -std::numeric_limits<double>::infinity() : highest_mask);
  const at::Tensor plain = ours.masked_fill(is_masked, 0).nan_to_num_(0, 0, 0);
  const auto error_of = [&](const at::Tensor& other) {
    const at::Tensor error = other.sub(highest_fill)
                                 .clamp_min_(0)
                                 .where(is_masked, other.sub(plain))
                                 .nan_to_num_(0, 0, 0);
    return is_discrete ? error.sign() : error;
  };
  const auto count = static_cast<double>(ours.numel());
  const at::Tensor error = error_of(theirs);
  const double noise = energy(error);
  const double signal = is_discrete ? count : energy(plain);
  const std::uint64_t mismatched =
      theirs.isfinite().logical_not_().logical_and_(is_ordinary(ours)).sum().item().toUInt64();

  double explained = is_discrete ? tolerated_flips * count / tolerance_.margin
                                 : signal * std::pow(tolerance_.relative_error, 2) / 3;
  if (tolerance_.has_float16_range) explained += count * float16_step * float16_step / 12;
  if (noisy.defined() && noisy.sizes() == expected.sizes()) {
    explained = std::max(explained, energy(error_of(real_values(noisy, grid))));
  }
  signal_ += signal;
  noise_ += noise;
  tolerated_ += tolerance_.margin * explained;
  mismatched_ += mismatched;
  is_within_one_level_ &=
      grid && (count == 0 || error.abs().max().item().toDouble() < 1.5 * grid->scale);
  if (grid) tolerated_by_steps_ += tolerated_steps * count * grid->scale * grid->scale;
  const double excess =
      mismatched > 0 ? std::numeric_limits<double>::infinity() : noise / explained;
  if (excess > worst_excess_) {
    worst_excess_ = excess;
    worst_sample_ = sample;
  }
}

Stretch StretchSums::result(std::string value) const {
  const double tolerated = std::max(tolerated_, is_within_one_level_ ? tolerated_by_steps_ : 0);
  return {.value = std::move(value),
          .sqnr = mismatched_ > 0 ? Sqnr() : ratio_of(signal_, noise_),
          .tolerated = ratio_of(signal_, tolerated),
          .mismatched = mismatched_,
          .worst_sample = worst_sample_,
          .follows = mismatched_ == 0 && noise_ <= tolerated};
}

}  // namespace twinlens
