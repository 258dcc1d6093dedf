#include "core/diagnose/sample_size.h"

#include <algorithm>

#include "core/diagnose/objective.h"

namespace twinlens {
namespace {

// The noise in fewer numbers swings by decibels from chance alone.
constexpr std::uint64_t fewest_values = 50;

// How many values the smallest judged output has over all samples; 0 if no output is judged.
std::uint64_t values_judged(const Comparison& comparison) {
  const std::vector<Measurement>& outputs = comparison.measurements.outputs;
  std::uint64_t fewest = 0;
  for (const std::size_t at : judged_outputs(comparison.diagnosis.origin.objective, outputs)) {
    const std::uint64_t elements = outputs[at].elements;
    if (elements > 0 && (fewest == 0 || elements < fewest)) fewest = elements;
  }
  return fewest;
}

}  // namespace

std::size_t samples_for_a_screen(const Report& report, const Comparison& comparison) {
  const std::uint64_t values = std::max<std::uint64_t>(values_judged(comparison), 1);
  return std::max<std::size_t>(std::clamp<std::size_t>(report.samples / 16, 2, 16),
                               ((2 * fewest_values * report.samples) + values - 1) / values);
}

std::size_t samples_for_a_sweep(const Report& report) {
  constexpr std::uint64_t fewest = 16;
  constexpr std::uint64_t most = 64;
  const std::uint64_t values = values_judged(report.comparison(0));
  return values == 0 ? fewest
                     : std::clamp(2 * fewest_values * report.samples / values, fewest, most);
}

std::optional<std::uint64_t> too_few_values(const Report& report, const Comparison& comparison,
                                            std::size_t samples) {
  if (report.samples == 0 || comparison.model().quantizers.empty()) return std::nullopt;
  const std::uint64_t values = values_judged(comparison) * samples / report.samples;
  return values > 0 && values < fewest_values ? std::optional(values) : std::nullopt;
}

}  // namespace twinlens
