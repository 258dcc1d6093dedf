#include "core/engine/candidate_sweeps.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/analysis/gradient_screen.h"
#include "core/diagnose/objective.h"
#include "core/diagnose/quantizer_faults.h"
#include "core/engine/task_results.h"
#include "core/engine/workers.h"

namespace twinlens {

CandidateSweeps::CandidateSweeps(const Study::State& study, const SampleSet& set,
                                 const RunOptions& options, std::size_t candidate,
                                 const Objective& objective, const Progress& progress)
    : run_{study, set, options, progress},
      candidate_(candidate),
      sweep_(study.sides(candidate), study.matchings[candidate], sweep_scoring(options, objective),
             progress) {}

void for_each_sample(const SampleRun& run, Samples samples, const std::string& stage,
                     const SampleWork& work) {
  for (std::size_t at = 0; at < samples.size(); ++at) {
    if (run.options.is_interrupted && run.options.is_interrupted()) throw Interrupted();
    const std::string text = fmt::format("{}, sample {} of {}", stage, at + 1, samples.size());
    const auto advanced = [&](double share) {
      run.progress.report(text,
                          (static_cast<double>(at) + share) / static_cast<double>(samples.size()));
    };
    advanced(0);
    run.study.on_sample(run.set, samples[at],
                        [&](const StudySample& sample) { work(sample, samples[at], advanced); });
  }
}

SweepSums CandidateSweeps::run(
    const ChangeSet& base, const std::vector<ChangeSet>& variants, const std::string& stage,
    Samples samples, const std::function<void(const SweepSums&, const SweepSums&)>& after_each) {
  sweep_.set_variants(base, variants);
  SweepSums total;
  for_each_sample(run_, samples, stage,
                  [&](const StudySample& sample, std::size_t index, const auto& advanced) {
                    const SweepSums own =
                        sweep_.run({sample.inputs[0], sample.inputs[candidate_ + 1]},
                                   sample.examples, index, advanced);
                    total.merge(own);
                    if (after_each) after_each(total, own);
                  });
  return total;
}

std::vector<SweepSums::Outputs> CandidateSweeps::run_other(Samples samples) {
  const std::size_t workers = run_.study.workers_for(samples.size());
  std::vector<SweepSums::Outputs> sums(samples.size());
  on_workers(workers, [&](std::size_t first) {
    for (std::size_t at = first; at < samples.size(); at += workers) {
      if (run_.options.is_interrupted && run_.options.is_interrupted()) throw Interrupted();
      run_.study.on_sample(run_.set, samples[at], [&](const StudySample& sample) {
        sums[at] = sweep_.run_other({sample.inputs[0], sample.inputs[candidate_ + 1]},
                                    sample.examples, samples[at]);
      });
    }
  });
  return sums;
}

std::vector<SweepSums::Outputs> CandidateSweeps::run_instead(
    const Model& model, const std::string& stage, Samples samples,
    const std::function<bool(const std::vector<SweepSums::Outputs>&)>& goes_on) {
  constexpr std::size_t samples_at_a_time = 4;
  sweep_.set_other(&model);
  std::vector<SweepSums::Outputs> sums;
  while (sums.size() < samples.size() && (sums.empty() || goes_on(sums))) {
    const Samples rest = samples.subspan(sums.size());
    run_.progress.report(fmt::format("{}, sample {} of {}", stage, sums.size() + 1, samples.size()),
                         static_cast<double>(sums.size()) / static_cast<double>(samples.size()));
    std::ranges::move(run_other(rest.first(std::min(samples_at_a_time, rest.size()))),
                      std::back_inserter(sums));
  }
  sweep_.set_other(nullptr);
  return sums;
}

std::optional<std::vector<std::optional<double>>> CandidateSweeps::screen(
    const Comparison& comparison, Probe probe, Samples samples) const {
  constexpr double limit_db = 140;
  std::vector<double> own_noise(comparison.model().quantizers.size());
  for (std::size_t at = 0; at < own_noise.size(); ++at) {
    own_noise[at] = std::pow(10, -std::clamp(own_db(comparison, at), -limit_db, limit_db) / 10);
  }
  const ScreenGoal goal = screen_goal(comparison, probe, run_.options.samples.ignore_padding);
  if (goal.places.empty()) return std::nullopt;
  GradientScreen screen(run_.study.sides(candidate_), run_.study.matchings[candidate_], goal,
                        own_noise, run_.progress);
  try {
    for_each_sample(run_, samples, "Screening by gradients",
                    [&](const StudySample& sample, std::size_t index, const auto&) {
                      screen.add({sample.inputs[0], sample.inputs[candidate_ + 1]}, index);
                    });
  } catch (const Error&) {
    return std::nullopt;  // Any other trouble with these samples shows in the runs that follow.
  }
  return screen.shares();
}

ScreenGoal screen_goal(const Comparison& comparison, Probe probe, bool ignore_padding) {
  const Diagnosis& diagnosis = comparison.diagnosis;
  const OutputFigures& baseline = diagnosis.sensitivity.baseline;
  ScreenGoal goal{.ignore_padding = ignore_padding, .probe = probe};
  const auto add = [&](const OutputPlace& place, const OutputFigure& figure) {
    if (figure.noise > 0 && figure.signal > 0) {
      goal.places.push_back({place, 1 / (probe == Probe::Error ? figure.noise : figure.signal)});
    }
  };
  for (const std::size_t output :
       judged_outputs(diagnosis.origin.objective, comparison.measurements.outputs)) {
    if (output >= baseline.size()) continue;
    const OutputFigure& figure = baseline[output];
    goal.by_divergence |= figure.kl_divergence.has_value();
    if (figure.parts.empty()) add({output}, figure);
    for (std::size_t part = 0; part < figure.parts.size(); ++part) {
      add({output, part}, figure.parts[part]);
    }
  }
  return goal;
}

}  // namespace twinlens
