#include "core/rewrite/model_edits.h"

namespace twinlens {

WeightFormat WeightFormat::raised() const {
  WeightFormat wide = *this;
  const bool is_signed = lowest_level < 0;
  wide.lowest_level = is_signed ? -128 : 0;
  wide.highest_level = is_signed ? 127 : 255;
  if (zero_point) wide.zero_point = is_signed ? 0 : 128;
  wide.can_be_raised = false;
  return wide;
}

void WeightFormat::follow(const at::Tensor& levels, const at::Tensor& zero_points) {
  const bool is_signed = lowest_level < 0;
  if (highest_level - lowest_level > 127) {
    const auto [least, most] = levels.aminmax();
    // Weights of 7 bits keep x86 kernels without VNNI from saturating, and some kernels lack -128.
    const bool has_7_bits =
        least.item().toInt() >= -64 && most.item().toInt() <= (is_signed ? 64 : 127);
    if (has_7_bits) highest_level = is_signed ? 64 : 127;
    if (is_signed) lowest_level = -highest_level;
  }
  const double middle = is_signed ? 0 : (highest_level + 1) / 2;
  if (!zero_points.defined() || zero_points.eq(middle).all().is_nonzero()) zero_point = middle;
}

at::Tensor NewWeight::levels() const { return steps.to(at::kFloat).add_(format.lowest_level); }

at::Tensor NewWeight::dequantized() const {
  if (is_float()) return floats;
  const at::Tensor groups = levels().reshape({scales.size(0), scales.size(1), -1});
  return groups.sub_(zero_points.unsqueeze(2)).mul_(scales.unsqueeze(2)).reshape(steps.sizes());
}

void NewWeight::coarsen(const at::Tensor& factors) {
  const at::Tensor each = (scales.size(0) == 1 ? factors.max() : factors).reshape({-1, 1});
  const at::Tensor rows = levels().reshape({scales.size(0), -1}).sub_(zero_points).div_(each);
  steps = rows.round()
              .add_(zero_points)
              .sub_(format.lowest_level)
              .reshape(steps.sizes())
              .to(steps.scalar_type());
  scales = scales.mul(each).to(format.scale_type).to(scales.scalar_type());
}

}  // namespace twinlens
