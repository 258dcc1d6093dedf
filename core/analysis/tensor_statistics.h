// Compares two tensors of any type, sample after sample.
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <vector>

#include <functional>
#include "core/analysis/element_statistics.h"
#include "core/analysis/logits.h"
#include "core/analysis/padding.h"

namespace twinlens {

// The tensor's real values: dequantized, and not sparse.
at::Tensor dense_values(const at::Tensor& tensor);

// A tensor's elements in order, which are none if it is undefined; and a matrix made of them.
std::vector<double> numbers_in(const at::Tensor& tensor);
at::Tensor matrix_of(const std::vector<double>& numbers, std::int64_t rows);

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

  // The sums so far, and the way to add those of other samples.
  TensorSums sums() const;
  void merge(const TensorSums& other);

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

// Merges each of the sums into the statistics at the same index, which `pick` finds in an item.
template <typename Pick = std::identity>
void merge_each(auto& items, const auto& sums, Pick pick = {}) {
  require_fitting_sums(items.size() == sums.size());
  for (std::size_t at = 0; at < items.size(); ++at) std::invoke(pick, items[at]).merge(sums[at]);
}

}  // namespace twinlens
