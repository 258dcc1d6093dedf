// Reduces one sample's predictions, targets or embeddings to the sums of a metric.
#pragma once

#include "core/analysis/predictions.h"
#include "core/results/metric_sums.h"

namespace twinlens {

// The sums of a metric of classes or tokens, if the predictions have what it needs.
std::optional<MetricSums> prediction_sums(MetricKind kind, const Predictions& predictions);

// The sums of the mean absolute error or of PSNR. Without `targets`, the reference is the target.
// `padded` may be undefined.
std::optional<MetricSums> error_sums(MetricKind kind, const TaskOutput& output,
                                     const at::Tensor& targets, const at::Tensor& padded);

// The sums of the cosine or of the neighbours' recall. An output with a vector for each token is
// first averaged over the tokens. `examples` has the number of each row.
std::optional<MetricSums> embedding_sums(MetricKind kind, const TaskOutput& output,
                                         const at::Tensor& padded,
                                         const std::vector<std::size_t>& examples);

// Sets the answers of `task` and, where there are labels of few enough classes, its counts.
void record_answers(const Predictions& predictions, std::size_t output,
                    const std::vector<std::size_t>& examples, TaskSums& task);

}  // namespace twinlens
