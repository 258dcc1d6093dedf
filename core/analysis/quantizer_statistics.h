// Measures what one quantizer does to the values that go through it.
#pragma once

#include "core/analysis/tensor_statistics.h"
#include "core/ops/prepared_model.h"
#include "core/results/measurements.h"

namespace twinlens {

// One quantizer's noise, clipping, levels and channels, pooled over samples.
class QuantizerStatistics {
 public:
  // The quantizer must outlive this. A negative `channel_axis` counts from the end.
  QuantizerStatistics(const Quantizer& quantizer, std::int64_t channel_axis)
      : quantizer_(&quantizer), axis_(channel_axis) {}

  // Adds what went into the quantizer and what came out. For a quantizer without one grid,
  // `outside` marks the elements that lie outside its range, which tells clipping from rounding.
  void add(const at::Tensor& input, const at::Tensor& output, const at::Tensor& outside = {});

  // Records that these integer levels occur. `add` does so itself for a quantizer with one grid.
  void add_levels(const at::Tensor& levels);

  // The sums so far, and the way to add those of other samples.
  QuantizerSums sums() const;
  void merge(const QuantizerSums& other);

  // The figures over all samples so far.
  QuantizerFigures result() const;

 private:
  void cover(const ValueRange& range);
  void add_channels(const at::Tensor& rows);
  std::optional<Channels> channels() const;

  const Quantizer* quantizer_;
  std::int64_t axis_;
  TensorStatistics noise_;
  at::Tensor levels_;  // Each level that has occurred, once.
  ClippingSums clipping_;
  std::optional<ValueRange> range_;
  // Five rows with a column per channel: the least value, the largest value, the signal, the noise,
  // and the noise of rounding alone.
  at::Tensor by_channel_;
  bool channels_vary_ = false;  // Samples differ in their number of channels.
};

// The axis that holds the channels of a quantizer's input: 1 beside a convolution, and otherwise
// the last.
std::int64_t channel_axis_of(const Graph& graph, const Readers& readers,
                             const Quantizer& quantizer);

// The real values of levels that the model itself never dequantizes. Undefined unless there is one
// scale, or one for each row. The zero point may be undefined.
at::Tensor dequantized_rows(const at::Tensor& levels, const at::Tensor& scale,
                            const at::Tensor& zero_point);

}  // namespace twinlens
