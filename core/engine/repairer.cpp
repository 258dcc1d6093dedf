#include "core/engine/repairer.h"

#include <fmt/format.h>

#include <algorithm>
#include <magic_enum/magic_enum.hpp>

#include "core/base/atomic_file.h"
#include "core/base/output_path.h"
#include "core/base/printable.h"
#include "core/diagnose/objective.h"
#include "core/diagnose/sample_size.h"
#include "core/engine/measuring.h"
#include "core/engine/repair_search.h"
#include "core/results/ranking.h"
#include "core/text/wording.h"

namespace twinlens {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t fewest_samples = 8;
constexpr std::size_t usual_choosing_samples = 16;

// The three uses of a repair's samples. No sample has two.
struct SampleSplit {
  std::vector<std::size_t> fitting;
  std::vector<std::size_t> choosing;
  std::vector<std::size_t> checking;
};

// Of every four samples, two are for fitting and one is for choosing, up to the limit. Those fours
// are spread over all samples, which may be sorted by class.
SampleSplit split_samples(std::size_t count, std::size_t limit) {
  const std::size_t fours =
      std::clamp<std::size_t>(limit == 0 ? usual_choosing_samples : limit, 2, count / 4);
  SampleSplit split;
  for (std::size_t at = 0; at < fours; ++at) {
    const std::size_t first = at * count / fours;
    split.fitting.insert(split.fitting.end(), {first, first + 2});
    split.choosing.push_back(first + 1);
    for (std::size_t index = first + 3; index < (at + 1) * count / fours; ++index) {
      split.checking.push_back(index);
    }
  }
  return split;
}

[[noreturn]] void fail_for_few_samples(const RunOptions& options, std::size_t given,
                                       std::size_t needed) {
  fail(
      "{}: gives {}, and this repair needs at least {}. It fits on some, chooses by others and is "
      "checked on the rest. "
      "Give more with --inputs, or export the models with a smaller batch.",
      options.samples.path.empty() ? source_text(options.samples) : options.samples.path.string(),
      counted(given, "sample"), needed);
}

// The study with only this candidate.
Study::State with_only(const Study::State& study, std::size_t candidate) {
  Study::State own = study;
  if (study.deployment(candidate) != nullptr) {
    fail("A deployed run cannot be repaired. Choose the candidate that is the file itself.");
  }
  own.options.deployments.clear();
  own.models = {study.models[0], study.models.at(candidate + 1)};
  own.matchings = {study.matchings[candidate]};
  own.file_hashes = std::make_shared<Study::State::FileHashes>();
  own.options.names.resize(study.models.size());
  own.options.names = {own.options.names[0], own.options.names[candidate + 1]};
  std::erase_if(own.options.pairings,
                [&](const Pairing& each) { return each.candidate != candidate; });
  for (Pairing& pairing : own.options.pairings) pairing.candidate = 0;
  return own;
}

Sqnr worst_in(const Comparison& comparison) {
  const std::vector<Measurement>& outputs = comparison.measurements.outputs;
  std::optional<Sqnr> worst;
  for (const std::size_t at : judged_outputs(comparison.diagnosis.origin.objective, outputs)) {
    const Sqnr own =
        outputs[at].mismatched > 0 ? Sqnr() : worst_part(outputs[at]).sqnr.value_or(Sqnr());
    if (!worst || sortable_db(own) < sortable_db(*worst)) worst = own;
  }
  return worst.value_or(Sqnr());
}

const Metric* objective_metric(const std::vector<Metric>& metrics, const Objective& objective) {
  const auto found = std::ranges::find_if(metrics, [&](const Metric& each) {
    return each.kind == objective.metric && each.output == objective.output;
  });
  return found == metrics.end() ? nullptr : &*found;
}

bool is_worse(const RepairCheck& check, const Objective& objective) {
  const Metric* before = objective_metric(check.metrics_before, objective);
  const Metric* after = objective_metric(check.metrics_after, objective);
  const bool gains_metric = before != nullptr && after != nullptr && before->candidate &&
                            after->candidate &&
                            drop_between(after->kind, *before->candidate, *after->candidate) < 0;
  return sortable_db(check.after) < sortable_db(check.before) && !gains_metric;
}

bool meets_targets(const Repair& repair, const RepairCheck& check, const Objective& objective) {
  const std::optional<double> max_drop = repair.metric.value_or(RecipeMetric()).max_drop;
  const Metric* metric = objective_metric(check.metrics_after, objective);
  return (!repair.target_db || sortable_db(check.after) >= *repair.target_db) &&
         (!max_drop || (metric != nullptr && passes(*metric, *max_drop))) &&
         (!repair.max_bytes || repair.curve.back().weight_bytes <= *repair.max_bytes);
}

}  // namespace

struct Repairer::State {
  State(const Study& whole, RepairOptions given, const Progress& progress)
      : options(std::move(given)),
        study(std::make_shared<const Study::State>(
            with_only(*whole.state_, options.run.candidate == none ? 0 : options.run.candidate))),
        pair(*study.state_) {
    options.run.candidate = none;
    pair.require_unchanged();
    const PreparedModel& candidate = *pair.models[1];
    if (candidate.model.is_torchscript) {
      fail(
          "{}: is TorchScript, whose packed weights cannot be rewritten. Search for a recipe "
          "instead, with a target and --output recipe.py, and quantize again with that.",
          candidate.model.path);
    }
    if (candidate.quantizers.empty()) {
      fail(
          "{}: has no quantizer, so there is nothing to repair. Give the float model first and its "
          "quantized copy second.",
          candidate.model.path);
    }
    const std::size_t count = study.check_samples(options.run.samples, progress);
    if (count < fewest_samples) fail_for_few_samples(options.run, count, fewest_samples);
    split = split_samples(count, options.run.sweep_limit);
    progress.report("Looking for places to repair");
    fitter = std::make_unique<Fitter>(pair.sides(0), pair.matchings[0]);
    report = checked(study, progress);
    require_measurable(count, progress);
  }

  Report checked(const Study& models, const Progress& progress) const {
    const RunOptions plain{.samples = options.run.samples,
                           .objective = options.run.objective,
                           .threads = options.run.threads};
    StudyRun run(*models.state_, models.structure(), plain, progress);
    Covered covered{split.checking};
    const Hash samples = run.run(covered.samples);
    return run.finish(covered, samples);
  }

  void require_measurable(std::size_t count, const Progress& progress) {
    const Comparison& comparison = report.candidates[0];
    if (report.partial || judged_outputs(objective(), comparison.measurements.outputs).empty()) {
      fail(
          "{}: has no output with an SQNR against the reference, so no repair can be judged. Run "
          "`twinlens compare` to see why.",
          comparison.model().path);
    }
    std::size_t needed = split.choosing.size();
    while (too_few_values(report, comparison, needed)) ++needed;
    if (4 * needed > count) fail_for_few_samples(options.run, count, 4 * needed);
    if (needed == split.choosing.size()) return;
    split = split_samples(count, needed);
    report = checked(study, progress);
  }

  const Objective& objective() const { return report.candidates[0].diagnosis.origin.objective; }

  std::vector<RepairKind> usable_kinds() {
    std::vector<RepairKind> kinds;
    for (const RepairKind kind : magic_enum::enum_values<RepairKind>()) {
      if (!options.kinds.empty() && !options.kinds.contains(kind)) continue;
      std::string obstacle = fitter->obstacle_to(kind);
      if (obstacle.empty()) {
        kinds.push_back(kind);
      } else {
        so_far.repair.unused_kinds.push_back({kind, std::move(obstacle)});
      }
    }
    return kinds;
  }

  RepairOptions options;
  Study study;
  const Study::State& pair;
  SampleSplit split;
  std::unique_ptr<Fitter> fitter;
  Report report;  // Of the candidate, on the samples of the check.
  RepairProgress so_far;
};

Repairer::Repairer(const Study& study, RepairOptions options, const Progress& progress)
    : state_(std::make_unique<State>(study, std::move(options), progress)) {}

Repairer::~Repairer() = default;

const Repair& Repairer::repair() const { return state_->so_far.repair; }

void Repairer::search(const Progress& progress, const std::function<void(const Repair&)>& stepped) {
  State& state = *state_;
  const ThreadScope threads(state.options.run.threads);
  const SampleSet set = state.pair.open(state.options.run.samples, progress);
  // The baseline is always finished, so that there is a model to save.
  RunOptions running = state.options.run;
  running.is_interrupted = nullptr;
  RepairTrials trials(state.pair, set, running, state.report.candidates[0], state.split.choosing,
                      progress);
  running.is_interrupted = state.options.run.is_interrupted;

  state.so_far = {{.curve = {trials.baseline().point},
                   .target_db = running.target_db,
                   .max_bytes = state.options.max_bytes,
                   .fitting_samples = state.split.fitting.size(),
                   .choosing_samples = state.split.choosing.size(),
                   .was_interrupted = true},
                  {Fitter::unchanged()}};
  Repair& repair = state.so_far.repair;
  if (const std::optional<MetricKind> metric = state.objective().metric) {
    repair.metric = {*metric, trials.baseline().reference_metric, running.target_drop};
  }
  const std::vector<RepairKind> kinds = state.usable_kinds();
  if (stepped) stepped(repair);
  const auto each_sample = [&](const std::string& stage,
                               const std::function<void(const Sample&, std::size_t)>& work) {
    for_each_sample({state.pair, set, running, progress}, state.split.fitting, stage,
                    [&](const StudySample& sample, std::size_t index, const auto&) {
                      work(sample.inputs[0], index);
                    });
  };
  const bool will_round = std::ranges::count(kinds, RepairKind::Rounding) > 0;
  try {
    search_repair({*state.fitter,
                   {trials.goal(), each_sample, progress, will_round},
                   trials,
                   state.report.candidates[0].structure,
                   kinds,
                   stepped},
                  state.so_far);
    repair.was_interrupted = false;
  } catch (const Interrupted&) {
    repair.was_interrupted = true;
  } catch (...) {
    // A search that was stopped or has failed lives on, so that its steps can be saved.
    state.fitter->forget_samples();
    throw;
  }
  state.fitter->forget_samples();
}

void Repairer::check_output(const Study& study, std::size_t candidate, const fs::path& path) {
  std::vector<fs::path> inputs;
  for (const auto& [file, stamp] : study.state_->stamps) inputs.push_back(file);
  check_not_an_input(path, inputs);
  const Model& model = study.state_->sides(candidate)[Candidate]->model;
  const char* suffix = model.is_onnx ? ".onnx" : ".pt2";
  if (path.extension() != suffix && !model.is_torchscript) {
    fail("{}: a repair keeps the format of {}, so the name must end in {}.", path.string(),
         model.path, suffix);
  }
  check_writable(path, map_file(model.path).view.substr(0, 4));
}

Report Repairer::save(std::size_t steps, const fs::path& path, const Progress& progress) {
  State& state = *state_;
  check_output(state.study, 0, path);
  check_not_an_input(path, std::array{state.options.run.samples.path});
  state.pair.require_unchanged();
  progress.report("Writing " + path.filename().string());
  write_file(path, state.fitter->file_for(state.so_far.plans.at(steps)));

  StudyOptions reading = state.pair.options;
  reading.pairings.clear();
  const Comparison& before = state.report.candidates[0];
  const Comparison after =
      state.checked(Study({state.pair.models[0]->model.path, path}, reading, progress), progress)
          .candidates[0];
  const RepairCheck check{state.split.checking.size(), worst_in(before), worst_in(after),
                          before.measurements.metrics, after.measurements.metrics};
  if (steps > 0 && is_worse(check, state.objective())) {
    Report report = save(0, path, progress);
    if (std::optional<Repair>& undone = report.candidates[0].repair) undone->was_undone = true;
    return report;
  }
  Repair repair = state.so_far.repair;
  repair.steps.resize(steps);
  repair.curve.resize(steps + 1);
  repair.path = path.string();
  repair.check = check;
  repair.reached = meets_targets(repair, check, state.objective());
  Report report = state.report;
  report.candidates[0].repair = std::move(repair);
  return report;
}

}  // namespace twinlens
