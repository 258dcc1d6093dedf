// Reads the flags that name metrics, and applies the gate on them.
#pragma once

#include <string>
#include <vector>

#include "core/results/report.h"

namespace twinlens {

// How much a metric may get worse.
struct MetricLimit {
  MetricChoice metric;
  double max_drop = 0;
};

// The metrics' names, for the help.
std::string metric_names();

// Read "NAME[:OUTPUT]" and "NAME[:OUTPUT]=AMOUNT". They throw Error, naming the flag.
MetricChoice parse_metric(std::string_view flag, const std::string& text);
MetricLimit parse_limit(std::string_view flag, const std::string& text);

// Makes sure that the metric is measured. If no chosen one stands for it, it comes first.
void require_metric(MetricOptions& options, const MetricChoice& metric);

// Why the candidate fails the limit; empty if it passes. Throws Error if the metric cannot drop.
std::vector<std::string> shortfalls(const Comparison& comparison, const MetricLimit& limit);

}  // namespace twinlens
