#include "core/text/metric_text.h"

#include <fmt/format.h>

#include <cmath>

#include "core/base/enum_names.h"
#include "core/base/printable.h"
#include "core/text/output_text.h"
#include "core/text/wording.h"

namespace twinlens {
namespace {

using enum MetricKind;

constexpr auto names = std::to_array<std::pair<MetricKind, FigureName>>({
    {Accuracy, {"Accuracy", "How often the class with the highest score is the label."}},
    {Top5Accuracy, {"Top-5 accuracy", "How often the label is among the five highest scores."}},
    {MacroF1,
     {"Macro F1",
      "The mean of the classes' F1 scores, in which a rare class counts as much as a common one."}},
    {TokenAccuracy,
     {"Token accuracy",
      "How often a token's or a pixel's highest score is its label. Padding and the ignored label "
      "are left out."}},
    {Perplexity,
     {"Perplexity",
      "How surprised the model is by each next token, with padding left out. Lower is better."}},
    {MeanAbsoluteError,
     {"Mean absolute error",
      "The mean distance between the output and the labels. Lower is better."}},
    {Top1Agreement, figure::top1},
    {KlDivergence, figure::kl},
    {Cosine,
     {"Cosine similarity",
      "The mean cosine between the two models' embeddings of an example. Tokens are averaged "
      "first, without padding."}},
    {NeighbourRecall,
     {"Neighbour recall",
      "How many of an example's nearest neighbours in the reference's embeddings it keeps in the "
      "candidate's."}},
    {Psnr,
     {"PSNR",
      "Peak signal-to-noise ratio against the labels, or against the reference if there are none. "
      "Higher is better."}},
});

// A change as a bare number, with its sign. That of a share is in percentage points.
std::string signed_text(MetricKind kind, double change) {
  if (change == 0) return "0";
  const double size = is_share(kind) ? 100 * change : change;
  if (std::abs(size) >= 100) return fmt::format("{:+.0f}", size);
  return std::abs(size) >= 1 ? fmt::format("{:+.1f}", size) : fmt::format("{:+.2g}", size);
}

const char* unit_of(MetricKind kind) {
  if (kind == Psnr) return " dB";
  return is_share(kind) ? " points" : "";
}

}  // namespace

const FigureName& metric_name(MetricKind kind) {
  return std::ranges::find(names, kind, &std::pair<MetricKind, FigureName>::first)->second;
}

std::string metric_phrase(MetricKind kind) {
  const std::string title(metric_name(kind).title);
  return kind == KlDivergence || kind == Psnr ? title
                                              : lower_case(title.substr(0, 1)) + title.substr(1);
}

std::string metric_title(const Metric& metric, const Structure& structure) {
  const std::string title(metric_name(metric.kind).title);
  return structure.outputs.size() > 1 ? title + " of " + output_label(structure, metric.output)
                                      : title;
}

std::string metric_value_text(MetricKind kind, std::optional<double> value) {
  if (!value) return "n/a";
  if (is_share(kind)) return percent_text(*value);
  if (kind == Psnr) return fmt::format("{:.2f} dB", *value);
  if (kind == Cosine) return cosine_text(value);
  return *value >= 1e4 && *value < 1e7 ? fmt::format("{:.0f}", *value)
                                       : fmt::format("{:.4g}", *value);
}

std::string metric_amount_text(MetricKind kind, double change) {
  return (change == 0 ? "0" : signed_text(kind, change).substr(1)) + unit_of(kind);
}

std::string metric_values_text(const Metric& metric) {
  const std::string now =
      metric.is_exact ? "exact" : metric_value_text(metric.kind, metric.candidate);
  return metric.has_ground_truth ? metric_value_text(metric.kind, metric.reference) + " → " + now
                                 : now;
}

std::string metric_change_text(const Metric& metric) {
  return metric.change ? signed_text(metric.kind, *metric.change) + unit_of(metric.kind) : "";
}

std::string metric_interval_text(const Metric& metric) {
  if (!metric.interval) return {};
  const auto bound = [&](double value) {
    return metric.has_ground_truth
               ? signed_text(metric.kind, value)
               : metric_value_text(metric.kind, metric.reference.value_or(0) + value);
  };
  return bound((*metric.interval)[0]) + " to " + bound((*metric.interval)[1]);
}

std::string metric_change_phrase(const Metric& metric) {
  const double change = metric.change.value_or(0);
  const std::string amount = metric_amount_text(metric.kind, change);
  return is_higher_better(metric.kind)
             ? fmt::format("{} {} of {}", change < 0 ? "loses" : "gains", amount,
                           metric_phrase(metric.kind))
             : fmt::format("{} {} by {}", change < 0 ? "lowers" : "raises",
                           metric_phrase(metric.kind), amount);
}

std::string metric_chance_text(const Metric& metric) {
  if (!metric.has_ground_truth || !metric.change || metric.within_chance == false) return {};
  const std::string phrase = metric_phrase(metric.kind);
  const std::string examples = counted(metric.examples, "example");
  if (!metric.interval) {
    return fmt::format("The change in {} has no interval on {}, so it may be chance.", phrase,
                       examples);
  }
  if (metric.change == 0) {
    return fmt::format("On {}, {} is unchanged; on others it may change by {}{}.", examples, phrase,
                       metric_interval_text(metric), unit_of(metric.kind));
  }
  const std::string text = fmt::format("The change in {} is within chance on {}", phrase, examples);
  return metric.examples_to_settle
             ? fmt::format("{}; about {} would settle it.", text, *metric.examples_to_settle)
             : text + '.';
}

std::string finding_metric_text(const Finding& finding) {
  if (!finding.metric) return {};
  const auto& [kind, with, without, fixed] = *finding.metric;
  if (!fixed && !without) return {};
  const std::string before = metric_value_text(kind, with);
  const std::string after = metric_value_text(kind, fixed ? fixed : without);
  return fmt::format(
      "{}, {} {}.", fixed ? "With the fix" : "With the rounding bypassed", metric_phrase(kind),
      before == after ? "stays at " + before : fmt::format("goes from {} to {}", before, after));
}

std::string metric_shortfall_text(const Comparison& comparison, const Metric& metric,
                                  double max_drop) {
  const std::string path = model_label(comparison.model());
  if (!metric.change) {
    return fmt::format("{}: its {} is not a finite number, so the gate fails.", path,
                       metric_phrase(metric.kind));
  }
  const std::string chance = metric_chance_text(metric);
  return fmt::format(
      "{}: {}, and --max-drop allows {}.{}{}", path, metric_change_phrase(metric),
      max_drop < 0 ? "only a gain of " + metric_amount_text(metric.kind, max_drop) + " or more"
                   : metric_amount_text(metric.kind, max_drop),
      chance.empty() ? "" : " ", chance);
}

std::string no_drop_text(const Metric& metric) {
  return fmt::format(
      "The reference has no finite {}, so that cannot drop. Give --labels, or set the limit as an "
      "SQNR.",
      metric_phrase(metric.kind));
}

std::string padding_text(double padded_share) {
  return fmt::format("{} of the tokens are padding, which distorts the layers' figures.",
                     percent_text(padded_share));
}

std::string padding_warning(double padded_share) {
  return padding_text(padded_share) + " --ignore-padding leaves it out.";
}

std::string guessing_text(const Metric& metric) {
  return fmt::format(
      "The reference's {} is only {}, hardly better than guessing, so its change says little. "
      "Check the "
      "labels' order and numbering, and the preprocessing.",
      metric_phrase(metric.kind), metric_value_text(metric.kind, metric.reference));
}

}  // namespace twinlens
