// Measures what one quantizer does to what goes through it, sample after sample.
#pragma once

#include "core/analysis/gauge.h"
#include "core/ops/prepared_model.h"
#include "core/report/diagnosis.h"

namespace twinlens {

class QuantizerGauge {
 public:
  // `channel_axis` may count from the end.
  QuantizerGauge(const Quantizer& quantizer, std::int64_t channel_axis)
      : quantizer_(&quantizer), axis_(channel_axis) {}

  // `steps`, one for each channel, tells clipping from rounding where there is no single grid.
  void add(const at::Tensor& input, const at::Tensor& output, const at::Tensor& steps = {});
  void add_levels(const at::Tensor& levels);
  QuantizerFigures result() const;

 private:
  std::optional<Channels> channels() const;

  const Quantizer* quantizer_;
  std::int64_t axis_;
  Gauge noise_;
  at::Tensor levels_;  // Those seen.
  bool knows_clipping_ = false;
  double elements_ = 0;
  double clipped_ = 0;
  double clipping_noise_ = 0;
  double all_noise_ = 0;
  // For each channel: the least and the largest value, the signal, the noise, the rounding noise.
  at::Tensor by_channel_;
  bool channels_vary_ = false;
};

// 1 beside a convolution, and otherwise the last.
std::int64_t channel_axis_of(const Graph& graph, const Readers& readers,
                             const Quantizer& quantizer);

}  // namespace twinlens
