#include "core/device/device_tensors.h"

#include <ATen/ops/_make_per_tensor_quantized_tensor.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/where.h>

#include <algorithm>
#include <cmath>

#include "core/analysis/tensor_statistics.h"
#include "core/runtime/tensors.h"

namespace twinlens {
namespace {

using Sizes = std::vector<std::int64_t>;

// Masks are filled with -1e9 or less, or with -10000, which float16 holds as it is.
constexpr double float_mask_limit = -1e8;
// ONNX's float16 converters cut a mask's fill value off at this.
constexpr double device_mask_limit = -1e4;

Sizes without_ones(Sizes sizes) {
  std::erase(sizes, 1);
  return sizes;
}

Sizes with_channels_last(Sizes sizes) {
  std::rotate(sizes.begin() + 1, sizes.begin() + 2, sizes.end());
  return sizes;
}

std::vector<DType> raw_types(std::int64_t bytes, const at::Tensor& computed) {
  if (computed.numel() == 0 || bytes % computed.numel() != 0) return {};
  using enum DType;
  std::vector<DType> types{Float32, Float16, BFloat16, Float64, UInt8, Int8, UInt16, Int16};
  if (!computed.is_floating_point() && !computed.is_quantized()) {
    types.insert(types.begin(), {Int32, Int64});
  }
  std::erase_if(types, [&](DType type) {
    return !std::cmp_equal(element_size(type), bytes / computed.numel());
  });
  return types;
}

}  // namespace

ValueGrids::ValueGrids(const PreparedModel& model) {
  for (const Quantizer& quantizer : model.quantizers) {
    if (!quantizer.grid || is_stored(quantizer.kind)) continue;
    const Grid& grid = *quantizer.grid;
    for (const ValueId id : quantizer.outputs) grids_.emplace(id, grid);
    grids_.emplace(quantizer.rounded, grid);
  }
}

std::optional<Grid> ValueGrids::of(ValueId value, const at::Tensor& computed) const {
  if (const auto known = grids_.find(value); known != grids_.end()) return known->second;
  if (!computed.is_quantized() || computed.qscheme() != at::kPerTensorAffine) return std::nullopt;
  const double lowest = computed.scalar_type() == at::kQInt8 ? -128 : 0;
  return Grid{computed.q_scale(), static_cast<double>(computed.q_zero_point()), lowest,
              lowest + 255};
}

std::vector<Reading> readings_of(const DumpedTensor& dumped, const at::Tensor& computed) {
  const StoredTensor& stored = dumped.tensor;
  if (computed.is_complex() || is_complex(stored.dtype) || computed.layout() != at::kStrided ||
      !stored.sparse_parts.empty()) {
    return {};
  }
  const Sizes own = without_ones(stored.sizes);
  const Sizes sizes = computed.sizes().vec();
  const bool is_flat = dumped.is_raw || own == without_ones({computed.numel()});
  // Moving the channels changes nothing if there is only one, or only one position.
  const bool has_channels =
      sizes.size() > 2 && sizes[1] > 1 && computed.numel() > sizes[0] * sizes[1];
  std::vector<Reading> readings;
  for (const DType type :
       dumped.is_raw ? raw_types(stored.sizes[0], computed) : std::vector{stored.dtype}) {
    if (is_flat || own == without_ones(sizes)) readings.push_back({type, false});
    if (has_channels && (is_flat || own == without_ones(with_channels_last(sizes)))) {
      readings.push_back({type, true});
    }
  }
  return readings;
}

at::Tensor read_as(const DumpedTensor& dumped, const Reading& reading, at::IntArrayRef sizes) {
  at::Tensor tensor = dense_values(view_of(dumped.tensor));
  if (dumped.is_raw) tensor = tensor.view(scalar_type(reading.dtype));
  return reading.is_channels_last ? tensor.reshape(with_channels_last(sizes.vec())).movedim(-1, 1)
                                  : tensor.reshape(sizes);
}

at::Tensor real_values(const at::Tensor& tensor, const std::optional<Grid>& grid) {
  const at::Tensor dense = dense_values(tensor);
  if (dense.is_floating_point()) return dense.to(at::kFloat);
  if (!grid) return dense.to(at::kDouble);
  double shift = 0;
  const double half = (grid->highest_level - grid->lowest_level + 1) / 2;
  if (half == std::exp2((8.0 * static_cast<double>(dense.element_size())) - 1)) {
    shift = (grid->lowest_level < 0 ? 0 : half) - (dense.is_signed() ? 0 : half);
  }
  return dense.to(at::kFloat).add_(shift - grid->zero_point).mul_(grid->scale);
}

at::Tensor like_computed(const at::Tensor& real, const at::Tensor& computed,
                         const std::optional<Grid>& grid) {
  if (computed.is_floating_point()) {
    const at::Tensor is_masked =
        computed.to(at::kFloat).le(float_mask_limit).logical_and_(real.le(device_mask_limit));
    return at::empty_like(computed).copy_(
        at::where(is_masked, computed, real.to(computed.scalar_type())));
  }
  const at::Tensor plain = computed.is_quantized() ? computed.int_repr() : computed;
  const at::Tensor integers =
      at::empty_like(plain).copy_(grid ? real.div(grid->scale)
                                             .round_()
                                             .add_(grid->zero_point)
                                             .clamp_(grid->lowest_level, grid->highest_level)
                                       : real.round());
  return computed.is_quantized() ? at::_make_per_tensor_quantized_tensor(
                                       integers, computed.q_scale(), computed.q_zero_point())
                                 : integers;
}

double energy(const at::Tensor& real) {
  return std::pow(real.norm(2, at::kDouble).item().toDouble(), 2);
}

at::Tensor is_ordinary(const at::Tensor& real) {
  return real.gt(float_mask_limit).logical_and_(real.isfinite());
}

}  // namespace twinlens
