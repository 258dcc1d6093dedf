// Compares one output of two models: as a whole, piece by piece, and channel by channel.
#pragma once

#include <vector>

#include "core/analysis/output_kind.h"
#include "core/analysis/output_parts.h"
#include "core/analysis/tensor_statistics.h"
#include "core/match/match.h"

namespace twinlens {

// The statistics of one output, pooled over samples.
class OutputStatistics {
 public:
  // The models must outlive this. With `in_detail`, it also takes histograms, the worst channel and
  // the figures of logits.
  OutputStatistics(const Models& models, std::size_t index, bool in_detail);

  // As OutputParts's functions of the same names.
  void observe(ValueId value, const at::Tensor& tensor) { parts_.observe(value, tensor); }
  void locate(Interpreter& reference) { parts_.locate(reference); }

  // Adds one sample's two tensors. Returns their scores, if it has read them as logits.
  std::optional<ScoredLogits> add(const at::Tensor& reference, const at::Tensor& candidate,
                                  const Padding& padding, std::size_t sample = none);

  // As TensorStatistics's functions of the same names.
  void mark_unmeasurable(Problem::Reason reason) { whole_.mark_unmeasurable(reason); }
  OutputSums sums() const;
  void merge(const OutputSums& other);
  Measurement result() const;

 private:
  void add_channels(const at::Tensor& reference, const at::Tensor& candidate);
  void add_channel_sums(const at::Tensor& sums, std::int64_t axis);
  std::optional<ChannelFigure> worst_channel() const;

  OutputParts parts_;
  TensorStatistics whole_;
  std::vector<TensorStatistics> pieces_;
  std::optional<ChannelPlace> channel_place_;  // Absent where channels are not measured.
  std::int64_t axis_ = 0;
  bool scores_logits_ = false;
  at::Tensor by_channel_;  // Two rows with a column per channel: the signal and the noise.
};

}  // namespace twinlens
