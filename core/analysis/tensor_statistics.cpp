#include "core/analysis/tensor_statistics.h"

#include <ATen/ops/view_as_real.h>

#include <limits>

#include <ATen/ops/tensor.h>
#include <algorithm>
#include <cmath>

namespace twinlens {
namespace {

constexpr std::size_t most_ranked = 5;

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
ErrorSums add_as(ElementStatistics& statistics, const at::Tensor& reference,
                 const at::Tensor& candidate) {
  const auto type = c10::CppTypeToScalarType<Real>::value;
  at::Tensor a = reference.to(type);
  at::Tensor b = candidate.to(type);
  // The order of the elements does not matter, as long as it is the same on both sides.
  if (a.strides() != b.strides() || !a.is_non_overlapping_and_dense()) {
    a = a.contiguous();
    b = b.contiguous();
  }
  const auto count = static_cast<std::size_t>(a.numel());
  return statistics.add<Real>(
      {a.const_data_ptr<Real>(), count}, {b.const_data_ptr<Real>(), count},
      {mask_limit(reference.scalar_type()), mask_limit(candidate.scalar_type())});
}

bool fits_float(const at::Tensor& tensor) {
  return tensor.is_floating_point() && tensor.scalar_type() != at::kDouble;
}

// Why the two tensors cannot be compared, if they cannot.
std::optional<Problem> obstacle(const at::Tensor& reference, const at::Tensor& candidate) {
  if (!reference.defined() || !candidate.defined()) return Problem{Problem::Reason::NoTensor};
  if (reference.sizes() != candidate.sizes()) {
    return Problem{Problem::Reason::ShapesDiffer,
                   {reference.sizes().vec(), candidate.sizes().vec()}};
  }
  if (reference.is_complex() == candidate.is_complex()) return std::nullopt;
  return Problem{Problem::Reason::OneSideComplex};
}

}  // namespace

at::Tensor dense_values(const at::Tensor& tensor) {
  if (tensor.is_quantized()) return tensor.dequantize();
  return tensor.layout() == at::kStrided ? tensor.resolve_conj().resolve_neg() : tensor.to_dense();
}

std::vector<double> numbers_in(const at::Tensor& tensor) {
  if (!tensor.defined()) return {};
  const at::Tensor dense = tensor.to(at::kDouble).contiguous();
  return {dense.const_data_ptr<double>(), dense.const_data_ptr<double>() + dense.numel()};
}

at::Tensor matrix_of(const std::vector<double>& numbers, std::int64_t rows) {
  require_fitting_sums(std::ssize(numbers) % rows == 0);
  return at::tensor(numbers, at::kDouble).reshape({rows, std::ssize(numbers) / rows});
}

void TensorStatistics::add(const at::Tensor& reference, const at::Tensor& candidate,
                           std::size_t sample, const Padding& padding) {
  is_used_ = true;
  includes_padding_ |= padding.is_unknown;
  if (!problem_) problem_ = obstacle(reference, candidate);
  if (problem_) return;
  at::Tensor a = padding.without_padding(dense_values(reference));
  at::Tensor b = padding.without_padding(dense_values(candidate));
  if (a.is_complex()) {
    a = at::view_as_real(a);
    b = at::view_as_real(b);
  }
  const bool is_discrete = !a.is_floating_point() && !b.is_floating_point();
  if (is_discrete) {
    tallies_ += {.equal = a.to(at::kLong).eq(b.to(at::kLong)).sum().item().toUInt64()};
  }
  const ErrorSums sums = fits_float(a) && fits_float(b) ? add_as<float>(elements_, a, b)
                                                        : add_as<double>(elements_, a, b);
  const double db = 10 * std::log10(sums.signal / sums.noise);
  if (sample != none && (!is_discrete || tallies_.are_quantities) && std::isfinite(db)) {
    rank({sample, db});
  }
}

// Keeps the worst few samples. A loop measures a sample several times, and its worst round counts.
void TensorStatistics::rank(SampleFigure figure) {
  const auto earlier = std::ranges::find(worst_, figure.sample, &SampleFigure::sample);
  if (earlier == worst_.end()) {
    worst_.push_back(figure);
  } else {
    earlier->sqnr_db = std::min(earlier->sqnr_db, figure.sqnr_db);
  }
  std::ranges::sort(worst_, {},
                    [](const SampleFigure& each) { return std::pair(each.sqnr_db, each.sample); });
  worst_.resize(std::min(worst_.size(), most_ranked));
}

void TensorStatistics::add_logits(const ScoredLogits& scored, const Padding& padding) {
  const Padding rows{padding.where.defined() ? padding.where.all(-1) : at::Tensor()};
  const at::Tensor agrees = rows.without_padding(scored.top1[Reference].eq(scored.top1[Candidate]));
  tallies_.rows += static_cast<std::uint64_t>(agrees.numel());
  tallies_.rows_with_same_top1 += agrees.sum().item().toUInt64();
  tallies_.kl_divergence += rows.without_padding(scored.kl_divergence).sum().item().toDouble();
}

TensorSums TensorStatistics::sums() const {
  TensorSums sums = elements_.sums();
  sums.errors += tallies_;
  sums.is_used = is_used_;
  sums.includes_padding = includes_padding_;
  sums.problem = problem_;
  sums.worst_samples = worst_;
  return sums;
}

void TensorStatistics::merge(const TensorSums& other) {
  elements_.merge(other);
  is_used_ |= other.is_used;
  includes_padding_ |= other.includes_padding;
  if (!problem_) problem_ = other.problem;
  for (const SampleFigure& figure : other.worst_samples) rank(figure);
}

void TensorStatistics::mark_unmeasurable(Problem::Reason reason) {
  if (!problem_) problem_ = {reason};
}

Measurement TensorStatistics::result() const {
  if (problem_) return {.problem = problem_};
  if (!is_used_) return {.problem = Problem{Problem::Reason::NeverReached}};
  Measurement result = elements_.result(tallies_);
  result.worst_samples = worst_;
  result.includes_padding = includes_padding_;
  return result;
}

}  // namespace twinlens
