#include "core/report/evidence.h"

#include <fmt/format.h>
#include <algorithm>
#include "core/base/printable.h"
#include "core/report/wording.h"

namespace twinlens {
namespace {

// The noise in fewer numbers swings by decibels from chance alone.
constexpr std::uint64_t fewest_swept_values = 50;

const Measurement* first_output(const Comparison& comparison) {
  return comparison.outputs.empty() ? nullptr : comparison.outputs[0].measured();
}

}  // namespace

std::string sweep_text(const Report& report, const Comparison& comparison) {
  const std::size_t samples = comparison.sensitivity_samples;
  if (samples == 0 || comparison.model.quantizers.empty()) return {};
  return samples < report.samples
             ? fmt::format("Gains were measured on the first {} of {} samples.", samples,
                           report.samples)
             : fmt::format("Gains were measured on {}.", counted(samples, "sample"));
}

std::size_t samples_for_a_sweep(const Report& report) {
  constexpr std::uint64_t fewest = 16;
  constexpr std::uint64_t most = 64;
  const Measurement* first = first_output(report.comparison(0));
  if (first == nullptr || first->elements == 0) return fewest;
  return std::clamp(2 * fewest_swept_values * report.samples / first->elements, fewest, most);
}

std::string chance_text(const Report& report, const Comparison& comparison, std::size_t samples) {
  const Measurement* first = first_output(comparison);
  if (first == nullptr || report.samples == 0 || comparison.model.quantizers.empty()) return {};
  const std::uint64_t values = first->elements * samples / report.samples;
  if (values == 0 || values >= fewest_swept_values) return {};
  return fmt::format(
      "Gains and recipes rest on only {}, so they may be mostly chance. Use more samples.",
      counted(values, "output value"));
}

void warn_of_chance(Report& report, std::size_t candidate, std::size_t samples) {
  const Comparison& comparison = report.candidates[candidate];
  if (const std::string text = chance_text(report, comparison, samples); !text.empty()) {
    report.warnings.push_back(model_name(comparison.model) + ": " + text);
  }
}

}  // namespace twinlens
