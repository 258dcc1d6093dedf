#include "core/analysis/logits.h"

#include <ATen/ops/cat.h>

#include "core/analysis/tensor_statistics.h"

namespace twinlens {

bool can_score_logits(const at::Tensor& reference, const at::Tensor& candidate) {
  const auto holds_reals = [](const at::Tensor& tensor) {
    return tensor.defined() && (tensor.is_floating_point() || tensor.is_quantized());
  };
  return holds_reals(reference) && holds_reals(candidate) &&
         reference.sizes() == candidate.sizes() && reference.dim() > 0 && reference.size(-1) > 1 &&
         reference.numel() > 0;
}

ScoredLogits score_logits(const at::Tensor& reference, const at::Tensor& candidate) {
  const std::int64_t classes = reference.size(-1);
  const Sides<at::Tensor> rows{dense_values(reference).reshape({-1, classes}),
                               dense_values(candidate).reshape({-1, classes})};
  Sides<std::vector<at::Tensor>> top1;
  Sides<std::vector<at::Tensor>> normalisers;
  std::vector<at::Tensor> divergences;
  const std::int64_t step = std::max<std::int64_t>((1 << 18) / classes, 1);
  for (std::int64_t row = 0; row < rows[Reference].size(0); row += step) {
    Sides<at::Tensor> logs;
    for (const Side side : both_sides) {
      const at::Tensor scores = rows[side].slice(0, row, row + step).to(at::kDouble);
      const auto [highest, best] = scores.max(1, true);
      logs[side] = scores.log_softmax(1);
      top1[side].push_back(best.masked_fill(highest.isnan(), -1));
      normalisers[side].push_back(highest.sub(logs[side].gather(1, best)));
    }
    const auto& [p, q] = logs;
    divergences.push_back(p.exp().mul_(p.sub(q)).masked_fill_(p.isneginf(), 0).sum(1));
  }
  const auto whole = [&](const std::vector<at::Tensor>& pieces) {
    return at::cat(pieces).reshape(reference.sizes().slice(0, reference.dim() - 1));
  };
  return {{whole(top1[Reference]), whole(top1[Candidate])},
          {whole(normalisers[Reference]), whole(normalisers[Candidate])},
          whole(divergences)};
}

}  // namespace twinlens
