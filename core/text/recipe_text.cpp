#include "core/text/recipe_text.h"

#include <fmt/format.h>
#include "core/base/printable.h"
#include "core/text/finding_text.h"
#include "core/text/metric_text.h"
#include "core/text/wording.h"

namespace twinlens {
namespace {

// What the search was to reach, to follow "reach".
std::string target_text(const Recipe& recipe) {
  const RecipeMetric metric = recipe.metric.value_or(RecipeMetric());
  if (!metric.max_drop) return fmt::format("{:g} dB", recipe.target_db);
  return fmt::format("{} within {} of the reference's {}", metric_phrase(metric.kind),
                     metric_amount_text(metric.kind, *metric.max_drop),
                     metric_value_text(metric.kind, metric.reference));
}

// The figures of a point: "31.2 dB", or "accuracy 97.5% and 31.2 dB".
std::string figures_text(const Recipe& recipe, const Sqnr& output, std::optional<double> value) {
  if (!recipe.metric) return sqnr_text(output);
  return fmt::format("{} {} and {}", metric_phrase(recipe.metric->kind),
                     metric_value_text(recipe.metric->kind, value), sqnr_text(output));
}

// What the held-out samples say of a recipe whose target is a metric.
std::string metric_check_text(const Recipe& recipe, const RecipeMetric& metric,
                              const RecipeCheck& check) {
  const auto value = [&](std::optional<double> each) {
    return metric_value_text(metric.kind, each);
  };
  const bool falls_short =
      !check.metric_after || !check.reference_metric ||
      !is_tolerated(drop_between(metric.kind, *check.reference_metric, *check.metric_after),
                    metric.max_drop.value_or(0));
  return fmt::format(" That is on the first {}. On {}, {} {}, and the reference has {}{}.",
                     counted(recipe.samples, "sample"), counted(check.samples, "other sample"),
                     metric_phrase(metric.kind),
                     recipe.empty() ? "is " + value(check.metric_before)
                                    : fmt::format("goes from {} to {}", value(check.metric_before),
                                                  value(check.metric_after)),
                     value(check.reference_metric), falls_short ? ": short of the target" : "");
}

// "raise 3 layers to 8 bits and leave 1 layer in float"
std::string action_text(const Recipe& recipe) {
  const std::string raise =
      fmt::format("raise {} to 8 bits", counted(recipe.eight_bit_modules.size(), "layer"));
  const std::string leave =
      fmt::format("leave {} in float", counted(recipe.float_modules.size(), "layer"));
  if (recipe.eight_bit_modules.empty() || recipe.float_modules.empty()) {
    return recipe.float_modules.empty() ? raise : leave;
  }
  return raise + " and " + leave;
}

// How far the recipe's figure can be trusted.
std::string reliability_text(const Recipe& recipe) {
  const bool is_empty = recipe.empty();
  if (!recipe.check) {
    if (is_empty) return {};
    return " That is on the samples that chose it, so check it on others." +
           (recipe.too_few_values ? ' ' + chance_text(recipe.too_few_values) : "");
  }
  if (recipe.metric && recipe.metric->max_drop) {
    return metric_check_text(recipe, *recipe.metric, *recipe.check);
  }
  const Sqnr& before = recipe.check->before;
  const Sqnr& after = recipe.check->after;
  const std::string change = is_empty
                                 ? "has " + sqnr_text(before)
                                 : "goes from " + sqnr_text(before) + " to " + sqnr_text(after);
  const char* verdict = sortable_db(after) < recipe.target_db ? ", short of the target" : "";
  if (!is_empty && sortable_db(after) <= sortable_db(before)) {
    verdict = ": the recipe does not help there";
  }
  return fmt::format(" That is on the first {}. On {}, the output {}{}.",
                     counted(recipe.samples, "sample"),
                     counted(recipe.check->samples, "other sample"), change, verdict);
}

std::string float32_summary(const Recipe& recipe, const Float32Nodes& kept) {
  const std::string output = sqnr_text(recipe.result.output);
  const std::string samples = counted(recipe.samples, "sample");
  if (!recipe.reached) {
    return fmt::format("No set of nodes in float32 was found that reaches {}. The best gives {}.",
                       target_text(recipe), output);
  }
  if (recipe.empty()) {
    return fmt::format("No node needs float32: all in {}, the output has {} on {}.",
                       dtype_name(kept.dtype), output, samples);
  }
  return fmt::format("Keep {} in float32, and the rest in {}. The output then has {} on {}.",
                     counted(kept.nodes.size(), "node"), dtype_name(kept.dtype), output, samples);
}

}  // namespace

std::string recipe_summary(const Recipe& recipe) {
  if (recipe.float32) return float32_summary(recipe, *recipe.float32);
  const std::string outcome = fmt::format(
      "{} with {} of weights", figures_text(recipe, recipe.result.output, recipe.result.metric),
      megabytes_text(recipe.result.weight_bytes));
  const std::string layers =
      counted(recipe.float_modules.size() + recipe.eight_bit_modules.size(), "layer");
  if (!recipe.reached) {
    return fmt::format(
        "No set of float layers was found that reaches {}. The best, of {}, gives {}.{}",
        target_text(recipe), layers, outcome, reliability_text(recipe));
  }
  if (recipe.empty()) {
    return fmt::format("The model reaches {} as it is: {}.{}", target_text(recipe), outcome,
                       reliability_text(recipe));
  }
  return fmt::format("To reach {}, {}. That gives {}.{}", target_text(recipe), action_text(recipe),
                     outcome, reliability_text(recipe));
}

std::vector<std::string> recipe_layers(const Recipe& recipe) {
  std::vector<std::string> layers = recipe.float_modules;
  for (std::string& layer : layers) layer += recipe.eight_bit_modules.empty() ? "" : " (float)";
  for (const std::string& module : recipe.eight_bit_modules) layers.push_back(module + " (8 bits)");
  return layers;
}

}  // namespace twinlens
