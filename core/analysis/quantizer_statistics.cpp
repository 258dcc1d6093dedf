#include "core/analysis/quantizer_statistics.h"

#include <ATen/ops/_unique.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros_like.h>
#include <fmt/format.h>
#include <algorithm>
#include <cmath>

namespace twinlens {
namespace {

constexpr std::size_t most_entries = 256;
constexpr std::int64_t channel_rows = 5;
// An outlier's peak is more than this many times the median channel's. If more than one channel in
// eight is that large, none counts as an outlier.
constexpr double outlier_ratio = 8;
constexpr std::size_t channels_for_each_outlier = 8;

// The number to four digits. A report holds thousands of channels' figures, and this keeps it
// small.
double short_form(double number) {
  return std::strtod(fmt::format("{:.4g}", number).c_str(), nullptr);
}

double median(std::vector<double> numbers) {
  const auto middle = numbers.begin() + (std::ssize(numbers) / 2);
  std::ranges::nth_element(numbers, middle);
  return *middle;
}

// The levels that occur. Counting is much quicker than hashing where they are a few whole numbers.
at::Tensor distinct(const at::Tensor& levels) {
  if (levels.numel() == 0) return levels.flatten().to(at::kFloat);
  if (levels.is_floating_point()) {
    return std::get<0>(at::_unique(levels.to(at::kFloat).nan_to_num(), false));
  }
  const at::Tensor whole = levels.flatten().to(at::kInt);
  const at::Tensor least = whole.min();
  if (whole.max().item().toDouble() - least.item().toDouble() > 1 << 16) {
    return distinct(levels.to(at::kFloat));
  }
  return whole.sub(least).bincount().nonzero().flatten().add(least).to(at::kFloat);
}

// The channel axis that this operator implies: the second, the last, or none.
std::optional<std::int64_t> axis_by(const Node& node) {
  const Metatype type = node.info.metatype;
  if (type == Metatype::Convolution || type == Metatype::Pooling ||
      node.info.canonical == "aten::batch_norm") {
    return 1;
  }
  const bool says_last = type == Metatype::Linear || type == Metatype::Matmul ||
                         type == Metatype::Reshaping || type == Metatype::Embedding;
  return says_last ? std::optional<std::int64_t>(-1) : std::nullopt;
}

}  // namespace

void QuantizerStatistics::add(const at::Tensor& input, const at::Tensor& output,
                              const at::Tensor& outside) {
  if (!input.defined() || !output.defined() || input.sizes() != output.sizes() ||
      input.numel() == 0) {
    return;
  }
  noise_.add(input, output);
  const auto by_channel = [&](const at::Tensor& tensor) {
    const at::Tensor values = dense_values(tensor).to(at::kFloat);
    return values.dim() < 2 ? values.reshape({1, -1}) : values.movedim(axis_, 0).flatten(1);
  };
  const at::Tensor raw = by_channel(input);
  const at::Tensor y = by_channel(output);
  const auto [least, most] = raw.nan_to_num(0, 0, 0).aminmax();
  cover({least.item().toDouble(), most.item().toDouble()});
  const at::Tensor left_out = raw.sub(y).abs().lt(1e18).logical_not();
  const at::Tensor x = raw.masked_fill(left_out, 0);
  const at::Tensor noise = x.sub(y).square_().masked_fill_(left_out, 0);

  at::Tensor clipped = at::zeros_like(left_out);
  if (const auto& grid = quantizer_->grid) {
    clipped =
        x.lt(grid->low() - (grid->scale / 2)).logical_or_(x.gt(grid->high() + (grid->scale / 2)));
    add_levels(y.div(grid->scale).round_().add_(grid->zero_point).nan_to_num_().to(at::kInt));
  } else if (outside.defined()) {
    clipped = by_channel(outside).ne(0).logical_and_(left_out.logical_not());
  }

  const auto total = [](const at::Tensor& rows) { return rows.sum(1).to(at::kDouble); };
  const at::Tensor all = total(noise);
  const at::Tensor rounding = total(noise.masked_fill(clipped, 0));
  if (quantizer_->grid || quantizer_->is_dynamic || outside.defined()) {
    clipping_ += {.elements = static_cast<std::uint64_t>(x.numel()),
                  .clipped = clipped.count_nonzero().item().toUInt64(),
                  .noise = all.sum().item().toDouble(),
                  .clipping_noise = all.sub(rounding).sum().item().toDouble()};
  }
  add_channels(at::stack(
      {x.amin(1).to(at::kDouble), x.amax(1).to(at::kDouble), total(x.square()), all, rounding}));
}

void QuantizerStatistics::cover(const ValueRange& range) {
  const ValueRange known = range_.value_or(range);
  range_ = {std::min(known.low, range.low), std::max(known.high, range.high)};
}

void QuantizerStatistics::add_channels(const at::Tensor& rows) {
  channels_vary_ |= by_channel_.defined() && by_channel_.sizes() != rows.sizes();
  by_channel_ = !by_channel_.defined() || channels_vary_
                    ? rows
                    : at::cat({rows.slice(0, 0, 1).minimum(by_channel_.slice(0, 0, 1)),
                               rows.slice(0, 1, 2).maximum(by_channel_.slice(0, 1, 2)),
                               rows.slice(0, 2).add(by_channel_.slice(0, 2))});
}

QuantizerSums QuantizerStatistics::sums() const {
  return {noise_.sums(), numbers_in(levels_), clipping_,
          range_,        channels_vary_,      numbers_in(by_channel_)};
}

void QuantizerStatistics::merge(const QuantizerSums& other) {
  noise_.merge(other.noise);
  clipping_ += other.clipping;
  if (other.range) cover(*other.range);
  channels_vary_ |= other.channels_vary;
  if (!other.by_channel.empty()) add_channels(matrix_of(other.by_channel, channel_rows));
  if (!other.levels.empty()) add_levels(matrix_of(other.levels, 1));
}

void QuantizerStatistics::add_levels(const at::Tensor& levels) {
  const at::Tensor seen = distinct(levels);
  levels_ = levels_.defined() ? std::get<0>(at::_unique(at::cat({levels_, seen}), false)) : seen;
}

std::optional<Channels> QuantizerStatistics::channels() const {
  if (!by_channel_.defined() || channels_vary_ || by_channel_.size(1) < 2 ||
      !by_channel_.isfinite().all().is_nonzero()) {
    return std::nullopt;
  }
  const auto count = static_cast<std::size_t>(by_channel_.size(1));
  const auto row = [&](std::size_t at) {
    return std::span(by_channel_.const_data_ptr<double>() + (at * count), count);
  };
  const auto [low, high, signal, noise, rounding] =
      std::tuple(row(0), row(1), row(2), row(3), row(4));
  const auto peak = [&](std::size_t channel) { return std::max(-low[channel], high[channel]); };
  Channels channels{count, ((count - 1) / most_entries) + 1};
  std::vector<double> peaks;
  std::vector<double> rounded;
  for (std::size_t channel = 0; channel < count; ++channel) {
    if (channel % channels.width == 0) {
      channels.low.push_back(short_form(low[channel]));
      channels.high.push_back(short_form(high[channel]));
      channels.sqnr_db.emplace_back();
    }
    channels.low.back() = std::min(channels.low.back(), short_form(low[channel]));
    channels.high.back() = std::max(channels.high.back(), short_form(high[channel]));
    if (signal[channel] == 0) continue;  // A dead channel says nothing about the others.
    peaks.push_back(peak(channel));
    rounded.push_back(10 * std::log10(signal[channel] / rounding[channel]));
    const double db = short_form(10 * std::log10(signal[channel] / noise[channel]));
    if (std::isfinite(db)) {
      channels.sqnr_db.back() = std::min(channels.sqnr_db.back().value_or(db), db);
    }
  }
  if (peaks.empty()) return channels;
  const double usual = median(peaks);
  channels.peak_ratio = std::ranges::max(peaks) / usual;
  if (const double typical = median(rounded); std::isfinite(typical)) channels.typical_db = typical;
  for (std::size_t channel = 0; channel < count; ++channel) {
    if (peak(channel) > outlier_ratio * usual) channels.outliers.push_back(channel);
  }
  if (channels.outliers.size() * channels_for_each_outlier > count) channels.outliers.clear();
  return channels;
}

QuantizerFigures QuantizerStatistics::result() const {
  if (noise_.is_unused()) return {};
  QuantizerFigures figures{.noise = noise_.result(), .channels = channels(), .input_range = range_};
  if (clipping_.elements > 0) figures.set_clipping(clipping_);
  // More distinct values than levels means that they are not levels, as with a float zero point.
  if (levels_.defined() &&
      (quantizer_->levels == 0 || static_cast<double>(levels_.numel()) <= quantizer_->levels)) {
    figures.levels_used = levels_.numel();
  }
  return figures;
}

std::int64_t channel_axis_of(const Graph& graph, const Readers& readers,
                             const Quantizer& quantizer) {
  for (const ValueId output : quantizer.outputs) {
    for (const NodeId reader : readers[output]) {
      const auto axis = axis_by(graph.nodes[reader]);
      if (axis && graph.nodes[reader].info.metatype != Metatype::Reshaping) return *axis;
    }
  }
  for (NodeId at = quantizer.rounding_node; at != none;) {
    if (const auto axis = axis_by(graph.nodes[at])) return *axis;
    const std::vector<ValueId> operands = graph.nodes[at].operands();
    at = operands.empty() ? none : graph.values[operands[0]].producer;
  }
  return -1;
}

at::Tensor dequantized_rows(const at::Tensor& levels, const at::Tensor& scale,
                            const at::Tensor& zero_point) {
  if (!levels.defined() || !scale.defined() || levels.dim() == 0 || levels.numel() == 0) return {};
  at::Tensor rows = levels.reshape({-1, levels.size(-1)}).to(at::kFloat);
  if (scale.numel() != 1 && scale.numel() != rows.size(0)) return {};
  if (zero_point.defined()) rows = rows.sub(zero_point.reshape({-1, 1}));
  return rows.mul(scale.reshape({-1, 1})).reshape(levels.sizes());
}

}  // namespace twinlens
