// Derives a metric's values and its 95% interval from its sums. docs/metrics.md gives the methods.
#pragma once

#include "core/results/metric_sums.h"

namespace twinlens {

// The metric has no examples if nothing was scored.
Metric estimate_metric(const MetricSums& sums);

}  // namespace twinlens
