// Names the metrics, and spells their values, intervals and warnings.
#pragma once

#include <string>

#include "core/results/report.h"
#include "core/text/figure_names.h"

namespace twinlens {

// The metric's label, and its explanation.
const FigureName& metric_name(MetricKind kind);

// Its name inside a sentence: "accuracy" or "KL divergence".
std::string metric_phrase(MetricKind kind);

// Its label, with its output if the model has several.
std::string metric_title(const Metric& metric, const Structure& structure);

// "97.3%", "14.21" or "31.2 dB"; "n/a" for a value that is not finite.
std::string metric_value_text(MetricKind kind, std::optional<double> value);

// The size of a change, without its sign: "1.2 points" or "0.35".
std::string metric_amount_text(MetricKind kind, double change);

// "100% → 98.8%", or the candidate's value alone where there is no ground truth.
std::string metric_values_text(const Metric& metric);

// "-1.2 points"; empty if there is no change.
std::string metric_change_text(const Metric& metric);

// The 95% interval: of the change with ground truth, as in "-2.9 to +0.5", and otherwise of the
// candidate's value. Empty if there is none.
std::string metric_interval_text(const Metric& metric);

// What the candidate does to the metric: "loses 1.2 points of accuracy".
std::string metric_change_phrase(const Metric& metric);

// Whether the change may be chance, and what would settle that; empty if it is beyond chance.
std::string metric_chance_text(const Metric& metric);

// What a finding's fix, or else bypassing what it blames, does to the objective's metric, as a
// sentence. Empty if that was not measured.
std::string finding_metric_text(const Finding& finding);

// Why the metric fails the gate.
std::string metric_shortfall_text(const Comparison& comparison, const Metric& metric,
                                  double max_drop);

// Why a metric with no value for the reference can have no limit on its drop.
std::string no_drop_text(const Metric& metric);

// The warnings for padded samples, and for labels that the reference does not predict.
std::string padding_text(double padded_share);
// The same, with the flag that helps.
std::string padding_warning(double padded_share);
std::string guessing_text(const Metric& metric);

}  // namespace twinlens
