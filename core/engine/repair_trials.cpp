#include "core/engine/repair_trials.h"

#include <cmath>
#include <numeric>

#include <algorithm>
#include "core/diagnose/objective.h"
#include "core/engine/model_info.h"
#include "core/formats/pt2_archive.h"
#include "core/graph/outputs.h"
#include "core/onnx/onnx_file.h"
#include "core/prepare/prepare.h"
#include "core/runtime/onnx_kernels.h"

namespace twinlens {
namespace {

constexpr double unmeasurable = std::numeric_limits<double>::infinity();

Model read_from_memory(std::string content, const Model& original) {
  const Bytes bytes = Bytes::holding(std::move(content));
  if (original.is_onnx) return read_onnx(bytes, original.path, infer_onnx_types);
  ZipArchive archive(bytes);
  return read_pt2(archive, find_pt2_folder(archive).value_or(""));
}

}  // namespace

double TrialScore::total() const { return std::reduce(noise.begin(), noise.end()); }

double TrialScore::uncertainty() const {
  const auto count = static_cast<double>(noise.size());
  const double mean = total() / count;
  double squares = 0;
  for (const double each : noise) squares += (each - mean) * (each - mean);
  return std::sqrt(squares * count / (count - 1));
}

bool TrialScore::beats(const TrialScore& other) const {
  constexpr double least_share = 0.01;
  if (std::isinf(other.total())) return std::isfinite(total());
  TrialScore gains = other;
  std::ranges::transform(other.noise, noise, gains.noise.begin(), std::minus());
  if (gains.total() <= least_share * other.total()) return false;
  // A gain that comes from one sample alone is one standard error, so that is the least to ask for.
  if (gains.total() >= 0.99 * gains.uncertainty()) return true;
  // A few borderline samples make most of a classifier's noise, and their spread can hide a gain
  // that most samples share. In dB, each sample counts the same.
  std::ranges::transform(other.noise, noise, gains.noise.begin(), [](double before, double after) {
    return before > 0 && after > 0 ? std::log(before / after) : 0;
  });
  return gains.total() > 1.5 * gains.uncertainty();
}

RepairTrials::RepairTrials(const Study::State& study, const SampleSet& set,
                           const RunOptions& options, const Comparison& comparison, Samples samples,
                           const Progress& progress)
    : study_(study),
      samples_(samples),
      progress_(progress),
      objective_(comparison.diagnosis.origin.objective),
      judged_(judged_outputs(objective_, comparison.measurements.outputs)),
      sweeps_(study, set, options, 0, objective_, progress) {
  std::vector<SweepSums::Outputs> each;
  Comparison swept = comparison;
  swept.diagnosis.sensitivity.baseline = output_figures(
      sweeps_
          .run({}, {}, "Measuring the candidate", samples,
               [&](const SweepSums&, const SweepSums& own) { each.push_back(own.base); })
          .base);
  goal_ = screen_goal(swept, Probe::Random, options.samples.ignore_padding);
  for (const std::size_t output : judged_) {
    const OutputFigure& figure = swept.diagnosis.sensitivity.baseline.at(output);
    const auto add = [&](const OutputPlace& place, double signal) {
      places_.push_back({place, signal > 0 ? 1 / signal : 1});
    };
    if (figure.parts.empty()) add({output}, figure.signal);
    for (std::size_t part = 0; part < figure.parts.size(); ++part) {
      add({output, part}, figure.parts[part].signal);
    }
  }
  baseline_ = score_of(each, comparison.model().weight_bytes);
}

double RepairTrials::noise_in(const SweepSums::Outputs& sums) const {
  const OutputFigures figures = output_figures(sums);
  double noise = 0;
  for (const auto& [place, weight] : places_) {
    if (!sqnr_at(figures, place)) return unmeasurable;
    const OutputFigure& whole = figures[place.output];
    noise += goal_.by_divergence ? whole.kl_divergence.value_or(unmeasurable)
                                 : weight * (place.part ? whole.parts[*place.part] : whole).noise;
  }
  return noise;
}

TrialScore RepairTrials::score_of(const std::vector<SweepSums::Outputs>& samples,
                                  std::uint64_t bytes) const {
  TrialScore score;
  SweepSums::Outputs total = samples.at(0);
  for (const SweepSums::Outputs& each : samples) {
    if (!score.noise.empty()) total.merge(each);
    score.noise.push_back(noise_in(each));
  }
  const OutputFigures figures = output_figures(total);
  score.point = {.weight_bytes = bytes, .output = worst_judged(figures, judged_)};
  if (const std::vector<Metric> metrics = metrics_of(total.task);
      objective_.metric && !metrics.empty()) {
    score.point.metric = metrics[0].candidate;
    score.point.kl_divergence = figures.at(objective_.output.value_or(0)).kl_divergence;
    score.reference_metric = metrics[0].reference;
  }
  return score;
}

std::optional<TrialScore> RepairTrials::score(const std::function<std::string()>& write,
                                              const TrialScore& to_beat, std::uint64_t max_bytes,
                                              const std::string& stage) {
  constexpr double hopeless_ratio = 1.1;
  const auto [reference, candidate] = study_.sides(0);
  const auto has_hope = [&](const std::vector<SweepSums::Outputs>& so_far) {
    double lead = 0;
    for (std::size_t at = 0; at < so_far.size(); ++at) {
      lead += (hopeless_ratio * to_beat.noise[at]) - noise_in(so_far[at]);
    }
    return lead > 0;
  };
  try {
    PreparedModel trial =
        prepare_to_run(read_from_memory(write(), candidate->model), study_.rules, {progress_.stop});
    align_outputs(reference->graph(), trial.model.graph);
    std::vector<std::string> warnings;
    const std::uint64_t bytes = describe_model(trial, warnings).info.weight_bytes;
    if (bytes > max_bytes) return std::nullopt;
    const std::vector<SweepSums::Outputs> each =
        sweeps_.run_instead(trial.model, stage, samples_, has_hope);
    if (each.size() < samples_.size()) return std::nullopt;
    return score_of(each, bytes);
  } catch (const Error& error) {
    study_.require_unchanged();
    const std::string message = error.what();
    throw FailedTrial(message.substr(0, message.find('\n')));
  }
}

}  // namespace twinlens
