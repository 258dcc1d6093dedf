#include "app/metric_flags.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "core/base/enum_names.h"
#include "core/base/error.h"
#include "core/base/number_text.h"
#include "core/base/printable.h"
#include "core/text/metric_text.h"
#include "core/text/wording.h"

namespace twinlens {
namespace {

constexpr auto other_names = std::to_array<std::pair<std::string_view, MetricKind>>({
    {"top1", MetricKind::Accuracy},
    {"top5", MetricKind::Top5Accuracy},
    {"f1", MetricKind::MacroF1},
    {"mae", MetricKind::MeanAbsoluteError},
    {"kl", MetricKind::KlDivergence},
    {"neighbor_recall", MetricKind::NeighbourRecall},
});

bool is_on(const Metric& metric, const std::string& output, const Structure& structure) {
  return output.empty() || output == std::to_string(metric.output) ||
         (metric.output < structure.output_names.size() &&
          output == structure.output_names[metric.output]);
}

}  // namespace

std::string metric_names() {
  std::vector<std::string_view> names;
  for (const MetricKind kind : magic_enum::enum_values<MetricKind>()) {
    names.push_back(enum_name(kind));
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

MetricChoice parse_metric(std::string_view flag, const std::string& text) {
  const std::size_t colon = text.find(':');
  const std::string name = lower_case(text.substr(0, colon));
  std::optional<MetricKind> kind = enum_named<MetricKind>(name);
  for (const auto& [other, its_kind] : other_names) {
    if (name == other) kind = its_kind;
  }
  if (!kind) fail("{} {}: there is no such metric. Choose one of {}.", flag, text, metric_names());
  return {*kind, colon == std::string::npos ? "" : text.substr(colon + 1)};
}

MetricLimit parse_limit(std::string_view flag, const std::string& text) {
  const std::size_t equals = text.rfind('=');
  std::string_view amount =
      equals == std::string::npos ? "" : std::string_view(text).substr(equals + 1);
  const bool is_percent = amount.ends_with('%');
  amount.remove_suffix(is_percent ? 1 : 0);
  const std::optional<double> number = parse_number<double>(amount);
  if (!number || !std::isfinite(*number)) {
    fail("{0} {1}: give a metric and a number, as in {0} accuracy=0.01.", flag, text);
  }
  const MetricLimit limit{parse_metric(flag, text.substr(0, equals)),
                          is_percent ? *number / 100 : *number};
  if (is_share(limit.metric.kind) ? limit.max_drop > 1 : is_percent) {
    fail(
        "{} {}: give the amount in the metric's own unit. A share runs from 0 to 1, so one point "
        "is 0.01.",
        flag, text);
  }
  return limit;
}

void require_metric(MetricOptions& options, const MetricChoice& metric) {
  const bool is_chosen = std::ranges::any_of(options.chosen, [&](const MetricChoice& each) {
    return each.kind == metric.kind && (metric.output.empty() || each.output == metric.output);
  });
  if (!is_chosen) options.chosen.insert(options.chosen.begin(), metric);
}

std::vector<std::string> shortfalls(const Comparison& comparison, const MetricLimit& limit) {
  std::vector<std::string> lines;
  bool is_measured = false;
  for (const Metric& metric : comparison.measurements.metrics) {
    if (metric.kind != limit.metric.kind ||
        !is_on(metric, limit.metric.output, comparison.structure)) {
      continue;
    }
    is_measured = true;
    if (metric.kind == MetricKind::Psnr && !metric.has_ground_truth) {
      fail("{}", no_drop_text(metric));
    }
    if (!passes(metric, limit.max_drop)) {
      lines.push_back(metric_shortfall_text(comparison, metric, limit.max_drop));
    }
  }
  if (!is_measured) {
    lines.push_back(fmt::format("{}: its {} was not measured, so the gate fails.",
                                model_label(comparison.model()), metric_phrase(limit.metric.kind)));
  }
  return lines;
}

}  // namespace twinlens
