// Compares two tensors of any type, sample after sample.
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <vector>

#include "core/analysis/element_statistics.h"
#include "core/analysis/logits.h"
#include "core/analysis/padding.h"

namespace twinlens {

// The tensor's real values: dequantized, and not sparse.
at::Tensor dense_values(const at::Tensor& tensor);

// The statistics of one place at which the two models are compared, pooled over samples.
class TensorStatistics {
 public:
  // What to compute: only the figures, or histograms too.
  enum class Detail : std::uint8_t { Figures, Histograms };

  explicit TensorStatistics(Detail detail = Detail::Histograms)
      : elements_(detail != Detail::Figures) {}

  // Gives integers an SQNR as well as an agreement rate, since they were cast from floats.
  void treat_as_quantities() { tallies_.are_quantities = true; }

  // Adds one sample's two tensors, without their padding. With its index, the sample can be listed
  // among the worst.
  void add(const at::Tensor& reference, const at::Tensor& candidate, std::size_t sample = none,
           const Padding& padding = {});

  // Adds the top-1 agreement and the KL divergence of the same tensors, read as logits.
  void add_logits(const ScoredLogits& scored, const Padding& padding);

  // Records that one sample could not be compared. A figure stands for all samples, so the result
  // then has none. The first reason is kept.
  void mark_unmeasurable(Problem::Reason reason);

  // Adds the samples that `other` has seen.
  void merge(const TensorStatistics& other);

  // Whether no sample has been added or marked.
  bool is_unused() const { return !is_used_ && !problem_; }

  // The figures over all samples so far.
  Measurement result() const;

 private:
  void rank(SampleFigure figure);

  ElementStatistics elements_;
  ErrorSums tallies_;  // Only the equal elements and the logits' sums, which need whole tensors.
  bool is_used_ = false;
  bool includes_padding_ = false;
  std::optional<Problem> problem_;
  std::vector<SampleFigure> worst_;
};

}  // namespace twinlens
