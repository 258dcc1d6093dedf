// Compares two tensors of any type, sample after sample.
#pragma once

#include <ATen/core/Tensor.h>
#include <string>
#include "core/analysis/statistics.h"

namespace twinlens {

// Dequantized, and not sparse.
at::Tensor dense_values(const at::Tensor& tensor);

class Gauge {
 public:
  enum class Detail : std::uint8_t { Figures, Histograms, Logits };

  explicit Gauge(Detail detail = Detail::Histograms)
      : detail_(detail), statistics_(detail != Detail::Figures) {}

  // `sample` is for the list of the worst ones.
  void add(const at::Tensor& reference, const at::Tensor& candidate, std::size_t sample = none);
  // A figure stands for all samples, so one that cannot be compared takes it away.
  void spoil(std::string problem);
  void merge(const Gauge& other);
  bool is_unused() const { return !is_used_ && problem_.empty(); }
  Measurement result() const;

 private:
  void add_logits(const at::Tensor& reference, const at::Tensor& candidate);
  void rank(SampleFigure figure);

  Detail detail_;
  Statistics statistics_;
  bool is_used_ = false;
  bool discrete_ = false;
  std::uint64_t equal_ = 0;
  std::string problem_;
  std::vector<SampleFigure> worst_;
  double rows_ = 0;
  double same_choice_ = 0;
  double divergence_ = 0;
};

}  // namespace twinlens
