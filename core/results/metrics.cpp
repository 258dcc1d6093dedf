#include "core/results/metrics.h"

namespace twinlens {

bool is_higher_better(MetricKind kind) {
  using enum MetricKind;
  return kind != Perplexity && kind != MeanAbsoluteError && kind != KlDivergence;
}

bool is_share(MetricKind kind) {
  return is_higher_better(kind) && kind != MetricKind::Cosine && kind != MetricKind::Psnr;
}

double drop_between(MetricKind kind, double reference, double candidate) {
  return is_higher_better(kind) ? reference - candidate : candidate - reference;
}

bool is_tolerated(double drop, double max_drop) { return drop <= max_drop + 1e-12; }

bool passes(const Metric& metric, double max_drop) {
  return metric.is_exact ||
         (metric.change && is_tolerated(drop_between(metric.kind, 0, *metric.change), max_drop));
}

}  // namespace twinlens
