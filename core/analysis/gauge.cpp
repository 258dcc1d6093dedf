#include "core/analysis/gauge.h"

#include <ATen/ops/view_as_real.h>

#include <limits>

#include "core/graph/types.h"

namespace twinlens {
namespace {

at::Tensor dense_values(const at::Tensor& tensor) {
  if (tensor.is_quantized()) return tensor.dequantize();
  return tensor.layout() == at::kStrided ? tensor.resolve_conj().resolve_neg() : tensor.to_dense();
}

template <typename Real>
double half_of_lowest() {
  return static_cast<double>(std::numeric_limits<Real>::lowest()) / 2;
}

// Additive attention masks hold their type's lowest value, or a little more after an addition.
double mask_limit(c10::ScalarType type) {
  switch (type) {
    case at::kHalf:
      return half_of_lowest<c10::Half>();
    case at::kBFloat16:
      return half_of_lowest<c10::BFloat16>();
    case at::kFloat:
      return half_of_lowest<float>();
    default:
      return half_of_lowest<double>();
  }
}

template <typename Real>
void add_as(Statistics& statistics, const at::Tensor& reference, const at::Tensor& candidate) {
  const auto type = c10::CppTypeToScalarType<Real>::value;
  const at::Tensor a = reference.to(type).contiguous();
  const at::Tensor b = candidate.to(type).contiguous();
  const auto count = static_cast<std::size_t>(a.numel());
  statistics.add<Real>({a.const_data_ptr<Real>(), count}, {b.const_data_ptr<Real>(), count},
                       {mask_limit(reference.scalar_type()), mask_limit(candidate.scalar_type())});
}

bool fits_float(const at::Tensor& tensor) {
  return tensor.is_floating_point() && tensor.scalar_type() != at::kDouble;
}

// Why the two cannot be compared; empty if they can.
std::string obstacle(const at::Tensor& reference, const at::Tensor& candidate) {
  if (!reference.defined() || !candidate.defined()) return "one side gave no tensor";
  if (reference.sizes() != candidate.sizes()) {
    return "the shapes differ: " + shape_text(reference.sizes()) + " against " +
           shape_text(candidate.sizes());
  }
  return reference.is_complex() != candidate.is_complex() ? "only one side is complex" : "";
}

}  // namespace

void Gauge::add(const at::Tensor& reference, const at::Tensor& candidate) {
  spoil(obstacle(reference, candidate));
  if (!problem_.empty()) return;
  at::Tensor a = dense_values(reference);
  at::Tensor b = dense_values(candidate);
  if (a.is_complex()) {
    a = at::view_as_real(a);
    b = at::view_as_real(b);
  }
  discrete_ = !a.is_floating_point() && !b.is_floating_point();
  if (discrete_) equal_ += a.to(at::kLong).eq(b.to(at::kLong)).sum().item().toUInt64();
  if (fits_float(a) && fits_float(b)) {
    add_as<float>(statistics_, a, b);
  } else {
    add_as<double>(statistics_, a, b);
  }
}

void Gauge::spoil(std::string problem) {
  if (problem_.empty()) problem_ = std::move(problem);
}

Measurement Gauge::result() const {
  if (!problem_.empty()) return {.problem = problem_};
  Measurement all = statistics_.result();
  if (!discrete_ || all.elements == 0) return all;
  return {.agreement = static_cast<double>(equal_) / static_cast<double>(all.elements),
          .elements = all.elements,
          .histogram = std::move(all.histogram)};
}

}  // namespace twinlens
