// Reduces two models' logits to a few numbers for each prediction.
#pragma once

#include <ATen/core/Tensor.h>

#include "core/base/index.h"

namespace twinlens {

// Each tensor has the logits' shape without the last axis.
struct ScoredLogits {
  Sides<at::Tensor> top1;            // The class with the highest score; -1 if a score is NaN.
  Sides<at::Tensor> log_normaliser;  // The logarithm of the softmax's denominator.
  at::Tensor kl_divergence;          // Of the candidate from the reference.
};

// Whether the two tensors can be read as logits along their last axis.
bool can_score_logits(const at::Tensor& reference, const at::Tensor& candidate);

// Works in double precision, on a few rows at a time, since a language model's logits are large.
ScoredLogits score_logits(const at::Tensor& reference, const at::Tensor& candidate);

}  // namespace twinlens
