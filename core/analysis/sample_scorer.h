// Chooses the metrics that fit a sample's outputs and labels, and measures them.
#pragma once

#include "core/analysis/logits.h"
#include "core/analysis/scoring.h"
#include "core/graph/examples.h"
#include "core/graph/model.h"
#include "core/results/metric_sums.h"

namespace twinlens {

// One sample, as the reference takes it, with its labels.
struct ScoredSample {
  const Model& reference;
  const Sample& inputs;
  const Examples& examples;
};

// The sums of this sample alone. `known` may hold, by output, the logits that are scored already.
// Throws ScoringError if a chosen metric, or labels that are required, fit no output.
TaskSums score_sample(const Scoring& scoring, const ScoredSample& sample,
                      const Sides<std::vector<at::Tensor>>& outputs,
                      const std::vector<std::optional<ScoredLogits>>& known = {});

}  // namespace twinlens
