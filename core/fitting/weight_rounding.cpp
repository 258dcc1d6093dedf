#include "core/fitting/weight_rounding.h"

#include <ATen/ops/eye.h>
#include <ATen/ops/linalg_cholesky_ex.h>
#include <ATen/ops/linalg_solve_triangular.h>
#include <ATen/ops/where.h>

#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"

namespace twinlens {
namespace {

constexpr std::int64_t columns_in_a_block = 128;

// A row for each scale.
at::Tensor by_scale(const at::Tensor& tensor, const WeightFormat& format) {
  const std::int64_t rows = format.is_per_tensor ? 1 : tensor.size(0);
  return format.group > 0 ? tensor.reshape({rows, -1, format.group})
                          : tensor.reshape({rows, 1, -1});
}

// Sets the scales and zero points that cover this share of each group's range.
void cover(const at::Tensor& least, const at::Tensor& most, double share, NewWeight& weight) {
  const WeightFormat& format = weight.format;
  const auto stored = [&](const at::Tensor& scales) {
    return scales.mul(share)
        .clamp_min(format.scale_type == at::kHalf ? 1e-7 : 1e-12)
        .to(format.scale_type)
        .to(at::kFloat);
  };
  if (!format.zero_point) {
    weight.scales = stored(most.sub(least).div(format.highest_level - format.lowest_level));
    weight.zero_points = least.mul(-share)
                             .div(weight.scales)
                             .round_()
                             .add_(format.lowest_level)
                             .clamp_max_(format.highest_level);
    return;
  }
  const double above = format.highest_level - *format.zero_point;
  const double below = format.lowest_level - *format.zero_point;
  weight.scales = stored(most.div(above).maximum(least.div(below)));
  // There is one more level below the zero point, which a negative scale gives to the other side.
  if (format.allows_negative_scales) {
    const at::Tensor mirrored = stored(least.div(-above).maximum(most.div(-below)));
    weight.scales = at::where(mirrored.lt(weight.scales), mirrored.neg(), weight.scales);
  }
  weight.zero_points = weight.scales.new_full(weight.scales.sizes(), *format.zero_point);
}

at::Tensor nearest_levels(const at::Tensor& groups, const NewWeight& weight) {
  return groups.div(weight.scales.unsqueeze(2))
      .round_()
      .add_(weight.zero_points.unsqueeze(2))
      .clamp_(weight.format.lowest_level, weight.format.highest_level);
}

NewWeight with_scales(const at::Tensor& groups, const WeightFormat& format,
                      const at::Tensor& importance) {
  const at::Tensor least = groups.amin(2).clamp_max(0);
  const at::Tensor most = groups.amax(2).clamp_min(0);
  NewWeight best{format};
  cover(least, most, 1, best);
  if (!importance.defined()) return best;
  const auto error_of = [&](const NewWeight& weight) {
    return nearest_levels(groups, weight)
        .sub_(weight.zero_points.unsqueeze(2))
        .mul_(weight.scales.unsqueeze(2))
        .sub_(groups)
        .square_()
        .mul_(importance)
        .sum(2);
  };
  at::Tensor lowest = error_of(best);
  const bool is_coarse = format.highest_level - format.lowest_level < 32;
  for (const double share :
       is_coarse ? std::array{0.95, 0.9, 0.85, 0.8, 0.72} : std::array{0.97, 0.92, 0.8, 0.6, 0.4}) {
    NewWeight trial{format};
    cover(least, most, share, trial);
    const at::Tensor error = error_of(trial);
    const at::Tensor is_better = error.lt(lowest);
    best.scales = at::where(is_better, trial.scales, best.scales);
    best.zero_points = at::where(is_better, trial.zero_points, best.zero_points);
    lowest = lowest.minimum(error);
  }
  return best;
}

// The upper Cholesky factor of each matrix's inverse; undefined if a matrix has none. It is the
// inverse of the factor that the matrix has with its rows and columns reversed.
at::Tensor inverse_factor(const at::Tensor& moments) {
  const auto [lower, failures] = at::linalg_cholesky_ex(moments.flip({1, 2}));
  if (failures.any().is_nonzero()) return {};
  return at::linalg_solve_triangular(lower.flip({1, 2}), at::eye(moments.size(1)), true)
      .contiguous();
}

// The part of one row that lies in a block of columns.
struct RowInBlock {
  float* values;  // They become the levels.
  float* errors;
  const float* scales;
  const float* zero_points;
  const float* factor;  // The block's corner of it.
  std::int64_t stride;  // From one row of the factor to the next.
};

void round_in_turn(const RowInBlock& row, std::int64_t count, const WeightFormat& format) {
  const auto lowest = static_cast<float>(format.lowest_level);
  const auto highest = static_cast<float>(format.highest_level);
  for (std::int64_t at = 0; at < count; ++at) {
    const float* effects = row.factor + (at * row.stride);
    const float level = std::clamp(std::rint(row.values[at] / row.scales[at]) + row.zero_points[at],
                                   lowest, highest);
    const float error =
        (row.values[at] - ((level - row.zero_points[at]) * row.scales[at])) / effects[at];
    row.values[at] = level;
    row.errors[at] = error;
#pragma omp simd
    for (std::int64_t later = at + 1; later < count; ++later) {
      row.values[later] -= error * effects[later];
    }
  }
}

}  // namespace

NewWeight rounded_weight(const at::Tensor& weight, const WeightFormat& format,
                         const at::Tensor& importance) {
  const at::Tensor groups = by_scale(weight, format);
  NewWeight rounded = with_scales(
      groups, format,
      importance.defined() ? by_scale(importance.expand(weight.sizes()), format) : importance);
  rounded.steps = nearest_levels(groups, rounded)
                      .sub_(format.lowest_level)
                      .to(at::kByte)
                      .reshape(weight.sizes());
  return rounded;
}

NewWeight compensated_weight(const at::Tensor& weight, const WeightFormat& format,
                             const at::Tensor& moments) {
  const std::int64_t groups = moments.size(0);
  const std::int64_t columns = moments.size(1);
  const std::int64_t rows = weight.size(0) / groups;
  const at::Tensor energies = moments.diagonal(0, 1, 2);
  NewWeight result =
      rounded_weight(weight, format,
                     energies.unsqueeze(1).expand({groups, rows, columns}).reshape(weight.sizes()));
  // The inputs with the most energy go first, while most columns can still make up for them.
  const at::Tensor order = energies.sum(0).argsort(0, true);
  const at::Tensor factor = inverse_factor(moments.index_select(1, order).index_select(2, order));
  if (!factor.defined()) return result;
  const auto ordered = [&](const at::Tensor& each) {
    return each.reshape({groups, rows, columns}).index_select(2, order);
  };
  const auto spread = [&](const at::Tensor& each) {
    return ordered(each.unsqueeze(2).expand(by_scale(weight, format).sizes()));
  };
  const at::Tensor values = ordered(weight);
  const at::Tensor scales = spread(result.scales);
  const at::Tensor zero_points = spread(result.zero_points);
  for (std::int64_t first = 0; first < columns; first += columns_in_a_block) {
    const std::int64_t count = std::min(columns_in_a_block, columns - first);
    const at::Tensor errors = values.new_empty({groups, rows, count});
    for_each_index(static_cast<std::size_t>(groups * rows), [&](std::size_t index) {
      const auto row = static_cast<std::int64_t>(index);
      const std::int64_t start = (row * columns) + first;
      round_in_turn(
          {values.data_ptr<float>() + start, errors.data_ptr<float>() + (row * count),
           scales.const_data_ptr<float>() + start, zero_points.const_data_ptr<float>() + start,
           factor.const_data_ptr<float>() + ((((row / rows) * columns) + first) * columns) + first,
           columns},
          count, format);
    });
    values.slice(2, first + count)
        .sub_(errors.bmm(factor.narrow(1, first, count).slice(2, first + count)));
  }
  result.steps = values.sub_(format.lowest_level)
                     .to(at::kByte)
                     .index_select(2, order.argsort())
                     .reshape(weight.sizes());
  result.is_compensated = true;
  return result;
}

}  // namespace twinlens
