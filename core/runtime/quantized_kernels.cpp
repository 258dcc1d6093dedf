// The quantized_decomposed operators, which PyTorch defines in Python only.
//
// The results equal PyTorch's bit for bit, so the order of operations and the type of each step
// matter: levels come from multiplying by the scale's reciprocal, never from dividing by it; per
// tensor and per channel round before adding the zero point, per token and per group after.

#include <ATen/ops/aminmax.h>
#include <ATen/ops/full.h>
#include <ATen/ops/where.h>
#include <ATen/ops/zeros_like.h>

#include <limits>

#include <cmath>
#include "core/base/error.h"
#include "core/base/vectorised.h"
#include "core/runtime/kernel_table.h"

namespace twinlens {
namespace {

using at::Tensor;
using c10::IValue;

at::Scalar scalar(const IValue& value) {
  return value.isTensor() ? value.toTensor().item() : value.toScalar();
}

// Converts float16 and bfloat16 to float32, and leaves other types unchanged.
Tensor widened(const Tensor& x) {
  const bool narrow = x.scalar_type() == at::kHalf || x.scalar_type() == at::kBFloat16;
  return narrow ? x.to(at::kFloat) : x;
}

c10::ScalarType type_or_float(const IValue& value) {
  return value.isNone() ? at::kFloat : value.toScalarType();
}

// Reshapes per-channel `parameters` so that they broadcast along `axis` of `x`.
Tensor along_axis(const Tensor& parameters, const Tensor& x, const IValue& axis) {
  std::vector<std::int64_t> shape(static_cast<std::size_t>(x.dim()), 1);
  shape.at(static_cast<std::size_t>(c10::maybe_wrap_dim(axis.toInt(), x.dim()))) = -1;
  return parameters.reshape(shape);
}

// The fast path that quantizes float32 to 8 bits in one pass. Adding and then subtracting 1.5 *
// 2^23 rounds any clamped value to the nearest integer, with ties to even. The integer's lowest
// byte is the level, for both int8 and uint8.
TWINLENS_VECTORISED void round_to_bytes(const float* x, std::uint8_t* levels, std::int64_t count,
                                        float inverse, int zero_point, int low, int high) {
  constexpr float shift = 12582912;
  const auto least = static_cast<float>(low - zero_point);
  const auto most = static_cast<float>(high - zero_point);
#pragma omp simd
  for (std::int64_t at = 0; at < count; ++at) {
    const float steps = x[at] * inverse;
    const float above = steps > least ? steps : least;
    const float within = above < most ? above : most;
    const int level = static_cast<int>((within + shift) - shift) + zero_point;
    levels[at] = static_cast<std::uint8_t>(std::isnan(steps) ? 0 : level);
  }
}

template <typename Level>
[[gnu::always_inline]] inline void scale_levels(const Level* levels, float* x, std::int64_t count,
                                                float scale, int zero_point) {
#pragma omp simd
  for (std::int64_t at = 0; at < count; ++at) {
    x[at] = static_cast<float>(levels[at] - zero_point) * scale;
  }
}

// The fast path that dequantizes int8 or uint8 to float32 in one pass.
TWINLENS_VECTORISED void scale_bytes(const void* levels, bool is_signed, float* x,
                                     std::int64_t count, float scale, int zero_point) {
  if (is_signed) {
    scale_levels(static_cast<const std::int8_t*>(levels), x, count, scale, zero_point);
  } else {
    scale_levels(static_cast<const std::uint8_t*>(levels), x, count, scale, zero_point);
  }
}

bool is_byte(c10::ScalarType type) { return type == at::kByte || type == at::kChar; }

// Whether a zero point or a limit is an integer small enough for the fast paths to be exact.
bool is_small(const IValue& number) {
  return scalar(number).isIntegral(false) && std::abs(scalar(number).toDouble()) < 1024;
}

bool is_dense(const Tensor& x) {
  return x.layout() == at::kStrided && !x.is_neg() && x.is_non_overlapping_and_dense();
}

Stack quantize_per_tensor(const Stack& s) {
  const Tensor x = widened(s[0].toTensor());
  const double inverse = 1.0 / scalar(s[1]).toDouble();
  if (x.scalar_type() == at::kFloat && is_byte(s[5].toScalarType()) && is_dense(x) &&
      is_small(s[2]) && is_small(s[3]) && is_small(s[4])) {
    Tensor levels = x.new_empty_strided(x.sizes(), x.strides(), s[5].toScalarType());
    round_to_bytes(x.const_data_ptr<float>(), static_cast<std::uint8_t*>(levels.data_ptr()),
                   x.numel(), static_cast<float>(inverse), scalar(s[2]).toInt(),
                   scalar(s[3]).toInt(), scalar(s[4]).toInt());
    return {std::move(levels)};
  }
  return {x.mul(inverse)
              .round_()
              .add_(scalar(s[2]))
              .clamp_(scalar(s[3]), scalar(s[4]))
              .to(s[5].toScalarType())};
}

Stack dequantize_per_tensor(const Stack& s) {
  const Tensor& levels = s[0].toTensor();
  if (type_or_float(s[6]) == at::kFloat && is_byte(levels.scalar_type()) && is_dense(levels) &&
      is_small(s[2])) {
    Tensor x = levels.new_empty_strided(levels.sizes(), levels.strides(), at::kFloat);
    scale_bytes(levels.const_data_ptr(), levels.scalar_type() == at::kChar, x.data_ptr<float>(),
                x.numel(), static_cast<float>(scalar(s[1]).toDouble()), scalar(s[2]).toInt());
    return {std::move(x)};
  }
  // The multiplication is not in place. In float16 and bfloat16, only the out-of-place form
  // computes in float32 and rounds once, as PyTorch's version does.
  return {levels.to(type_or_float(s[6]), false, true).sub_(scalar(s[2])).mul(scalar(s[1]))};
}

Tensor channel_levels(const Tensor& x, const Tensor& scales, const Tensor& zero_points,
                      const Stack& s) {
  return x.mul(scales.reciprocal()).round_().add(zero_points).clamp_(scalar(s[4]), scalar(s[5]));
}

Stack quantize_per_channel(const Stack& s) {
  const Tensor x = widened(s[0].toTensor());
  const Tensor scales = along_axis(s[1].toTensor(), x, s[3]);
  const Tensor zero_points = along_axis(s[2].toTensor(), x, s[3]);
  return {channel_levels(x, scales, zero_points, s).to(s[6].toScalarType())};
}

Stack dequantize_per_channel(const Stack& s) {
  Tensor levels = s[0].toTensor();
  if (!s[2].isNone()) levels = levels.sub(along_axis(s[2].toTensor(), levels, s[3]));
  return {levels.mul(along_axis(s[1].toTensor(), levels, s[3])).to(type_or_float(s[7]))};
}

Stack fake_quant_per_channel(const Stack& s) {
  const Tensor& x = s[0].toTensor();
  const Tensor scales = along_axis(s[1].toTensor().to(at::kFloat), x, s[3]);
  const Tensor zero_points = along_axis(s[2].toTensor().to(at::kInt), x, s[3]);
  return {channel_levels(x, scales, zero_points, s).sub(zero_points).mul(scales)};
}

Stack quantize_per_token(const Stack& s) {
  Tensor levels = s[0].toTensor().mul(s[1].toTensor().reciprocal()).add(s[2].toTensor());
  return {levels.round_().clamp_(scalar(s[3]), scalar(s[4])).to(s[5].toScalarType())};
}

Stack dequantize_per_token(const Stack& s) {
  return {s[0].toTensor().sub(s[2].toTensor()).mul(s[1].toTensor()).to(s.back().toScalarType())};
}

// Runs a per-group operator through its per-token kernel, by treating each group of `group_size`
// elements as one row.
template <Stack (*PerToken)(const Stack&)>
Stack per_group(const Stack& s) {
  const Tensor& x = s[0].toTensor();
  Stack rows = s;
  rows[0] = x.reshape({-1, std::min(s[6].toInt(), x.size(-1))});
  rows[1] = s[1].toTensor().reshape({-1, 1});
  rows[2] = s[2].isNone() ? at::full({}, 0, at::kInt) : s[2].toTensor().reshape({-1, 1});
  return {PerToken(rows)[0].toTensor().reshape(x.sizes())};
}

template <bool Symmetric>
Stack choose_qparams(const Stack& s) {
  const auto [least, most] = at::aminmax(s[0].toTensor());
  const Tensor low = least.clamp_max(0).reshape({1});
  const Tensor high = most.clamp_min(0).reshape({1});
  const auto steps = static_cast<double>(s[2].toInt() - s[1].toInt());
  const Tensor step = Symmetric ? high.maximum(low.neg()).div(steps / 2) : high.sub(low).div(steps);
  const Tensor scale = step.maximum(at::full({1}, s[3].toDouble(), at::kFloat));
  Tensor zero_point = at::full({1}, s[4].toScalarType() == at::kByte ? 128 : 0, at::kLong);
  if (!Symmetric) {
    const Tensor below = low.div(scale).round().to(at::kInt);
    zero_point = below.neg().add(scalar(s[1])).clamp(scalar(s[1]), scalar(s[2]));
  }
  return {scale.to(at::kDouble), zero_point.to(at::kLong)};
}

Stack choose_qparams_per_token(const Stack& s) {
  if (s[1].toScalarType() != at::kChar) fail("per-token scales are defined for int8 only");
  Tensor peak = s[0].toTensor().abs().amax(-1, true);
  if (peak.scalar_type() == at::kHalf) peak = peak.to(at::kFloat);
  const Tensor scales = peak.clamp_min(1e-5).div(127);
  return {scales, at::zeros_like(scales)};
}

Stack choose_qparams_per_token_asymmetric(const Stack& s) {
  constexpr int lowest = -128;
  constexpr int highest = 127;
  const Tensor low = s[0].toTensor().amin(-1, true).clamp_max(0);
  const Tensor high = s[0].toTensor().amax(-1, true).clamp_min(0);
  const Tensor scales =
      high.sub(low).div(highest - lowest).clamp_min(std::numeric_limits<float>::epsilon());
  const Tensor low_steps = low.div(scales);
  const Tensor high_steps = high.div(scales);
  const Tensor pin_low = low_steps.add(lowest).add(high_steps.add(highest)).gt(0);
  const Tensor zero_points =
      at::where(pin_low, low_steps.neg().add(lowest), high_steps.neg().add(highest));
  return {scales.to(at::kDouble), zero_points.clamp(lowest, highest).round().to(at::kLong)};
}

Stack convert_element_type(const Stack& s) {
  return {s[0].toTensor().to(s[1].toScalarType(), false, true)};
}

KernelTable make_quantized_table() {
  KernelTable table;
  const auto define = [&](const std::string& name, const std::string& rest,
                          KernelTable::Function function, const char* returns = "Tensor") {
    table.add("quantized_decomposed::" + name + "(Tensor input, " + rest + ") -> " + returns,
              function);
  };
  const std::string range = "int quant_min, int quant_max";
  const std::string typed = range + ", ScalarType dtype";
  const std::string out = ", *, ScalarType? out_dtype=None";
  for (const auto& [overload, rest] : {
           std::pair{"", "float scale, int zero_point, " + typed},
           {".tensor", "Tensor scale, Tensor zero_point, " + typed},
           {".tensor2",
            "Tensor scale, Tensor zero_point, Tensor quant_min, Tensor quant_max, ScalarType "
            "dtype"},
       }) {
    define(std::string("quantize_per_tensor") + overload, rest, quantize_per_tensor);
    define(std::string("dequantize_per_tensor") + overload, rest + out, dequantize_per_tensor);
  }
  const std::string many = "Tensor scales, Tensor zero_points, ";
  const std::string symmetric = "Tensor scales, Tensor? zero_points, ";
  const std::string output = ", ScalarType output_dtype";
  define("quantize_per_channel", many + "int axis, " + typed, quantize_per_channel);
  define("dequantize_per_channel", symmetric + "int axis, " + typed + out, dequantize_per_channel);
  define("fake_quant_per_channel", many + "int axis, " + range, fake_quant_per_channel);
  define("quantize_per_token", many + typed, quantize_per_token);
  define("dequantize_per_token", many + typed + output, dequantize_per_token);
  define("quantize_per_channel_group", many + typed + ", int group_size",
         per_group<quantize_per_token>);
  define("dequantize_per_channel_group", symmetric + typed + ", int group_size" + output,
         per_group<dequantize_per_token>);
  define("convert_element_type.no_fuse", "ScalarType dtype", convert_element_type);

  const char* both = "(Tensor, Tensor)";
  const std::string observed = range + ", float eps, ScalarType dtype";
  define("choose_qparams.tensor", observed, choose_qparams<false>, both);
  define("choose_qparams_symmetric.tensor", observed, choose_qparams<true>, both);
  define("choose_qparams_per_token", "ScalarType dtype", choose_qparams_per_token, both);
  for (const char* name :
       {"choose_qparams_per_token_asymmetric", "_choose_qparams_per_token_asymmetric_impl"}) {
    define(name, "ScalarType dtype", choose_qparams_per_token_asymmetric, both);
  }
  return table;
}

}  // namespace

std::optional<Kernel> find_quantized_kernel(const Node& node) {
  if (!node.op.starts_with("quantized_decomposed::")) return std::nullopt;
  static const KernelTable table = make_quantized_table();
  return table.find(node);
}

}  // namespace twinlens
