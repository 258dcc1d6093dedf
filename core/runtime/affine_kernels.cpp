// torchao's affine quantization operators, which torchao defines only in Python. Like those in
// quantized_kernels.cpp, their results equal PyTorch's bit for bit.
//
// A tensor is divided into blocks, each with its own scale. So that the scales broadcast, every
// axis is split in two: the index of the block, and the position within the block. Each kernel
// takes its arguments in the order of its schema in `make_affine_table`.
#include <ATen/ops/full_like.h>

#include <cmath>

#include "core/base/error.h"
#include "core/runtime/kernel_table.h"

namespace twinlens {
namespace {

using at::Tensor;
using c10::IValue;

// The shapes needed to treat a tensor as a grid of blocks.
struct Tiling {
  Tiling(const Tensor& x, c10::IntArrayRef block) {
    if (std::ssize(block) != x.dim()) fail("its block size does not fit the tensor");
    for (std::int64_t axis = 0; axis < x.dim(); ++axis) {
      const std::int64_t length = block[static_cast<std::size_t>(axis)];
      if (length <= 0 || x.size(axis) % length != 0) fail("its block size does not fit the tensor");
      counts.push_back(x.size(axis) / length);
      split.insert(split.end(), {counts.back(), length});
      for_scales.insert(for_scales.end(), {counts.back(), 1});
      inner_axes.push_back((2 * axis) + 1);
      if (length == 1 || counts.back() > 1) reduced.push_back(counts.back());
    }
  }

  std::vector<std::int64_t> counts;      // The number of blocks along each axis.
  std::vector<std::int64_t> split;       // The tensor's shape with every axis split in two.
  std::vector<std::int64_t> for_scales;  // The shape in which scales broadcast against `split`.
  std::vector<std::int64_t> inner_axes;  // The axes of `split` that run within a block.
  std::vector<std::int64_t> reduced;     // `counts` without the axes that one block spans.
};

double largest_float8(c10::ScalarType type) {
  if (type == at::kFloat8_e4m3fn) return 448;
  return type == at::kFloat8_e4m3fnuz ? 240 : 57344;
}

std::pair<double, double> range_of(c10::ScalarType type) {
  if (c10::isFloat8Type(type)) return {-largest_float8(type), largest_float8(type)};
  const double levels = std::exp2(std::min<std::size_t>(8 * c10::elementSize(type), 32));
  const double lowest = c10::isSignedType(type) ? -levels / 2 : 0;
  return {lowest, lowest + levels - 1};
}

// The lowest and the highest level: `low` and `high` if given, otherwise the range of `dtype`.
std::pair<double, double> limits(const IValue& dtype, const IValue& low, const IValue& high) {
  const auto [lowest, highest] = range_of(dtype.toScalarType());
  return {low.isNone() ? lowest : low.toScalar().toDouble(),
          high.isNone() ? highest : high.toScalar().toDouble()};
}

Stack quantize(const Stack& s) {
  const Tensor& x = s[0].toTensor();
  const Tiling tiling(x, s[1].toIntVector());
  const auto [low, high] = limits(s[4], s[5], s[6]);
  Tensor levels =
      x.reshape(tiling.split).mul(s[2].toTensor().reshape(tiling.for_scales).reciprocal()).round_();
  if (!s[3].isNone() && s[3].toTensor().numel() > 0) {
    levels = levels.add(s[3].toTensor().reshape(tiling.for_scales));
  }
  return {levels.clamp_(low, high).reshape(x.sizes()).to(s[4].toScalarType())};
}

Stack dequantize(const Stack& s) {
  const Tensor& x = s[0].toTensor();
  const Tiling tiling(x, s[1].toIntVector());
  const c10::ScalarType type = s[7].isNone() ? at::kFloat : s[7].toScalarType();
  Tensor values = x.reshape(tiling.split).to(type, false, true);
  if (!s[3].isNone()) values.sub_(s[3].toTensor().reshape(tiling.for_scales).to(type));
  return {values.mul(s[2].toTensor().reshape(tiling.for_scales)).reshape(x.sizes()).to(type)};
}

Stack choose_affine_qparams(const Stack& s) {
  const Tensor& x = s[0].toTensor();
  const std::string& mapping = s[1].toStringRef();
  const Tiling tiling(x, s[2].toIntVector());
  const auto [low, high] = limits(s[3], s[4], s[5]);
  const double smallest_normal = x.scalar_type() == at::kHalf ? 0x1p-14 : 0x1p-126;
  const double least_scale = s[6].isNone() ? smallest_normal : s[6].toDouble();
  const Tensor least = x.reshape(tiling.split).amin(tiling.inner_axes).clamp_max(0);
  const Tensor most = x.reshape(tiling.split).amax(tiling.inner_axes).clamp_min(0);
  const double steps = high - low;

  Tensor scale;
  Tensor zero_point = at::full_like(most, static_cast<std::int64_t>((high + low + 1) / 2));
  if (mapping == "ASYMMETRIC") {
    scale = most.sub(least).div(steps).clamp_min(least_scale);
    zero_point = least.div(scale).round().neg().add(low).clamp(low, high).to(
        s[8].isNone() ? at::kInt : s[8].toScalarType());
  } else if (mapping == "SYMMETRIC") {
    scale = most.maximum(least.neg()).div(steps / 2).clamp_min(least_scale);
  } else {  // SYMMETRIC_NO_CLIPPING_ERR: the scale fits both the lowest and the highest level.
    scale = least.div(low).fmax(most.div(high)).clamp_min(least_scale);
  }
  if (!s[7].isNone()) scale = scale.to(s[7].toScalarType());
  if (!s[8].isNone()) zero_point = zero_point.to(s[8].toScalarType());
  const std::vector<std::int64_t>& shape = s[9].toBool() ? tiling.counts : tiling.reduced;
  return {scale.reshape(shape), zero_point.reshape(shape)};
}

Stack choose_float8_scale(const Stack& s) {
  const Tiling tiling(s[0].toTensor(), s[1].toIntVector());
  Tensor peak = s[0].toTensor().reshape(tiling.split).abs().amax(tiling.inner_axes);
  if (!s[4].isNone()) peak.clamp_min_(s[4].toDouble());
  if (!s[5].isNone()) peak.clamp_max_(s[5].toDouble());
  Tensor scale = peak.div(largest_float8(s[2].isNone() ? at::kFloat8_e4m3fn : s[2].toScalarType()));
  if (!s[3].isNone() && s[3].toScalarType() != at::kFloat) scale = scale.log2().round().exp2();
  return {scale.to(at::kFloat)};
}

// Repeats each block's scale for every element of the block, so that the scales broadcast against
// `x`.
Tensor expand_scales(Tensor scale, const Tensor& x) {
  for (std::int64_t axis = 0; scale.dim() == x.dim() && axis < x.dim(); ++axis) {
    if (scale.size(axis) > 1) {
      scale = scale.repeat_interleave(x.size(axis) / scale.size(axis), axis);
    }
  }
  return scale;
}

Stack quantize_float8(const Stack& s) {
  const Tensor& x = s[0].toTensor();
  const c10::ScalarType type = s[2].isNone() ? at::kFloat8_e4m3fn : s[2].toScalarType();
  return {x.to(at::kFloat)
              .div(expand_scales(s[1].toTensor(), x))
              .clamp(-largest_float8(type), largest_float8(type))
              .to(type)};
}

Stack dequantize_float8(const Stack& s) {
  const Tensor& x = s[0].toTensor();
  return {x.to(at::kFloat)
              .mul(expand_scales(s[1].toTensor(), x))
              .to(s[2].isNone() ? at::kFloat : s[2].toScalarType())};
}

KernelTable make_affine_table() {
  KernelTable all;
  const std::string tiled = "(Tensor input, int[] block_size, Tensor scale, Tensor? zero_point, ";
  const std::string range = ", Scalar? quant_min=None, Scalar? quant_max=None";
  all.add("torchao::quantize_affine" + tiled + "ScalarType output_dtype" + range + ") -> Tensor",
          quantize);
  all.add("torchao::dequantize_affine" + tiled + "ScalarType input_dtype" + range +
              ", ScalarType? output_dtype=None) -> Tensor",
          dequantize);
  all.add(
      "torchao::choose_qparams_affine(Tensor input, str mapping_type, int[] block_size, ScalarType "
      "target_dtype" +
          range +
          ", float? eps=None, ScalarType? scale_dtype=None, ScalarType? zero_point_dtype=None, "
          "bool keepdim=False) -> (Tensor, Tensor)",
      choose_affine_qparams);
  all.add(
      "torchao::choose_scale_float8(Tensor tensor, int[] block_size, ScalarType? "
      "float8_dtype=None, ScalarType? scale_dtype=None, "
      "float? hp_value_lb=None, float? hp_value_ub=None) -> Tensor",
      choose_float8_scale);
  all.add(
      "torchao::quantize_affine_float8_non_decomposed(Tensor tensor, Tensor scale, ScalarType? "
      "float8_dtype=None) -> Tensor",
      quantize_float8);
  all.add(
      "torchao::dequantize_affine_float8_non_decomposed(Tensor tensor, Tensor scale, ScalarType? "
      "output_dtype=None) -> Tensor",
      dequantize_float8);
  return all;
}

}  // namespace

std::optional<Kernel> find_affine_kernel(const Node& node) {
  if (!node.op.starts_with("torchao::")) return std::nullopt;
  static const KernelTable table = make_affine_table();
  return table.find(node);
}

}  // namespace twinlens
