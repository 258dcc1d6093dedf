#include "core/engine/quick_sensitivity.h"

#include <algorithm>
#include <cmath>

#include "core/diagnose/objective.h"
#include "core/diagnose/quantizer_faults.h"
#include "core/diagnose/sample_size.h"
#include "core/diagnose/sensitivity.h"
#include "core/diagnose/suspects.h"
#include "core/results/ranking.h"

namespace twinlens {
namespace {

constexpr std::size_t most_screened_samples = 8;
constexpr std::size_t most_left_out = 16;

// Whether the samples behind the baseline are about as noisy as all were, and on the same side of
// the line that findings go by. They are not if the error lies in a few samples that come later.
bool stands_for_all(const Comparison& comparison) {
  constexpr double tolerance_db = 1;
  const OutputFigures& baseline = comparison.diagnosis.sensitivity.baseline;
  const auto agree = [&](const OutputPlace& place, const Measurement& all) {
    const std::optional<Sqnr> few = sqnr_at(baseline, place);
    if (!few || !all.sqnr) return place.part || all.mismatched > 0;
    const Sides<double> db{bounded_db(*few), bounded_db(*all.sqnr)};
    return all.mismatched == 0 && std::abs(db[0] - db[1]) <= tolerance_db &&
           (db[0] < low_output_db) == (db[1] < low_output_db);
  };
  const std::vector<Measurement>& outputs = comparison.measurements.outputs;
  return std::ranges::all_of(
      judged_outputs(comparison.diagnosis.origin.objective, outputs), [&](std::size_t output) {
        bool holds = agree({output}, outputs[output]);
        for (std::size_t part = 0; part < outputs[output].parts.size(); ++part) {
          holds &= agree({output, part}, outputs[output].parts[part]);
        }
        return holds;
      });
}

// For each variant: its largest gain on all batches, and then with each batch left out.
std::vector<std::vector<double>> gains_with_one_left_out(const std::vector<SweepSums>& batches,
                                                         Diagnosis diagnosis) {
  std::vector<std::vector<double>> gains(batches[0].variants.size());
  for (std::size_t round = 0; round <= batches.size(); ++round) {
    SweepSums total;
    for (std::size_t at = 0; at < batches.size(); ++at) {
      if (at + 1 != round) total.merge(batches[at]);
    }
    diagnosis.sensitivity.baseline = output_figures(total.base);
    for (std::size_t at = 0; at < gains.size(); ++at) {
      const std::vector<Gain> own = gains_in(diagnosis, output_figures(total.variants[at]));
      gains[at].push_back(own.empty() ? 0 : own[0].db);
    }
  }
  return gains;
}

// Runs the suspects on twice as many samples each time, until no more could change the findings.
void verify(const std::vector<Unit>& suspects, CandidateSweeps& sweeps, Samples samples,
            Comparison& comparison) {
  Sensitivity& sensitivity = comparison.diagnosis.sensitivity;
  std::vector<ChangeSet> variants;
  variants.reserve(suspects.size());
  for (const Unit& unit : suspects) variants.push_back(bypassing_units({&unit, 1}));
  SweepSums total;
  std::vector<SweepSums> batches;
  const auto keep = [&](const SweepSums&, const SweepSums& own) {
    if (batches.size() < most_left_out) batches.emplace_back();
    batches[total.samples % most_left_out].merge(own);
    total.merge(own);
  };
  for (std::size_t count = sensitivity.samples;; count = std::min(2 * count, samples.size())) {
    sweeps.run({}, variants, "Bypassing the suspects", samples.first(count).subspan(total.samples),
               keep);
    sensitivity.samples = count;
    sensitivity.baseline = output_figures(total.base);
    record_bypasses(suspects, variant_figures(total), comparison.model(), sensitivity);
    if (count == samples.size() ||
        !is_undecided(gains_with_one_left_out(batches, {.origin = comparison.diagnosis.origin}))) {
      return;
    }
  }
}

}  // namespace

std::vector<OutputFigures> variant_figures(const SweepSums& sums) {
  std::vector<OutputFigures> outputs(sums.variants.size());
  std::ranges::transform(sums.variants, outputs.begin(), output_figures);
  return outputs;
}

void measure_quick_sensitivity(CandidateSweeps& sweeps, Samples samples, const Report& report,
                               Comparison& comparison) {
  // Until the suspects are verified, an interrupted diagnosis must not read as one with no finding.
  Comparison trial = comparison;
  Sensitivity& sensitivity = trial.diagnosis.sensitivity;
  sensitivity.quantizers.resize(trial.model().quantizers.size());
  SweepSums plain;
  for (std::size_t count = std::min(samples_for_a_screen(report, trial), samples.size());;
       count = std::min(count + ((count + 1) / 2), samples.size())) {
    plain.merge(
        sweeps.run({}, {}, "Choosing the samples", samples.first(count).subspan(plain.samples)));
    sensitivity.samples = count;
    sensitivity.baseline = output_figures(plain.base);
    if (count == samples.size() || stands_for_all(trial)) break;
  }
  if (!sensitivity.quantizers.empty()) {
    const Samples few = samples.first(sensitivity.samples);
    const auto shares =
        sweeps.screen(trial, Probe::Error, few.last(std::min(few.size(), most_screened_samples)));
    sensitivity.screen = shares ? Screen::Gradients : Screen::Halves;
    for (std::size_t at = 0; shares && at < shares->size(); ++at) {
      sensitivity.quantizers[at].estimated_share = (*shares)[at];
    }
    const std::vector<Unit> suspects =
        find_suspects(trial, [&](const std::vector<ChangeSet>& variants) {
          return variant_figures(sweeps.run({}, variants, "Clearing sets of quantizers", few));
        });
    verify(suspects, sweeps, samples, trial);
  }
  comparison.diagnosis.sensitivity = std::move(sensitivity);
}

}  // namespace twinlens
