// Runs a study's models on samples.
#include <fmt/format.h>
#include <algorithm>
#include <atomic>
#include <future>
#include "core/analysis/tensor_capture.h"
#include "core/base/error.h"
#include "core/diagnose/error_flow.h"
#include "core/diagnose/findings.h"
#include "core/engine/diagnosing.h"
#include "core/engine/pair_info.h"
#include "core/engine/sample_schedule.h"
#include "core/engine/task_results.h"
#include "core/engine/what_if.h"
#include "core/ops/arguments.h"
#include "core/repair/changes.h"
#include "core/runtime/library.h"
#include "core/samples/sample_hash.h"
#include "core/text/interruption_text.h"
#include "core/text/wording.h"

namespace twinlens {
namespace {

namespace fs = std::filesystem;

// With fewer samples, a worker would not pay for its own copy of each kernel's set-up.
constexpr std::size_t fewest_samples_for_each_worker = 8;

// Sets how many threads LibTorch's kernels use, for as long as it lives. 0 leaves the number as it
// is.
class ThreadScope {
 public:
  explicit ThreadScope(std::size_t count) : before_(kernel_threads()) {
    use_kernel_threads(count == 0 ? before_ : count);
  }
  ~ThreadScope() { use_kernel_threads(before_); }
  ThreadScope(const ThreadScope&) = delete;
  ThreadScope& operator=(const ThreadScope&) = delete;

 private:
  std::size_t before_;
};

// Random operators draw from one generator for the whole process, so their samples must run in
// turn.
bool uses_random_numbers(const std::shared_ptr<const PreparedModel>& model) {
  return std::ranges::any_of(model->graph().nodes, [](const Node& node) {
    return node.info.trait == Trait::Random || is_training(node);
  });
}

// Runs all samples, and returns their hash. Giving each worker whole samples keeps the cores busier
// than splitting each operator does. A worker always takes the same samples, so a report does not
// depend on timing.
Hash run_samples(const Study::State& study, const SampleSet& set, Lockstep& lockstep,
                 std::size_t workers, SampleSchedule& schedule, const Progress& progress) {
  const std::size_t threads = kernel_threads() / workers;
  // A sum does not depend on the order, so samples can be shared out in any way.
  std::atomic<std::uint64_t> sum_of_hashes = 0;
  const auto work = [&](Lockstep& own, std::size_t first) {
    const ThreadScope scope(threads);
    try {
      for (std::size_t index = first; schedule.may_start(index); index += workers) {
        const std::string stage = fmt::format("Running sample {} of {}", index + 1, set.size());
        study.on_sample(set, index, [&](const StudySample& sample) {
          sum_of_hashes += hash_of(sample.inputs[0]).with(index).value;
          own.run(sample.inputs, sample.examples, index, [&](double share) {
            if (first == 0) {
              progress.report(
                  stage, (static_cast<double>(index) + (share * static_cast<double>(workers))) /
                             static_cast<double>(set.size()));
            }
          });
        });
      }
    } catch (...) {
      schedule.abandon();
      throw;
    }
  };
  std::vector<Lockstep> forks;
  for (std::size_t at = 1; at < workers; ++at) forks.push_back(lockstep.fork());
  std::vector<std::future<void>> others;
  others.reserve(forks.size());
  try {
    for (Lockstep& fork : forks) {
      others.push_back(std::async(std::launch::async, work, std::ref(fork), others.size() + 1));
    }
  } catch (...) {
    schedule.abandon();  // The workers that did start would wait for those that did not.
    throw;
  }
  work(lockstep, 0);
  for (std::future<void>& other : others) other.get();
  for (const Lockstep& fork : forks) lockstep.merge(fork);
  return {sum_of_hashes};
}

Sides<ValueId> result_named(const Sides<std::string>& names, const Models& models,
                            const Matching& matching) {
  for (const SubgraphPair& pair : matching.pairs) {
    for (const Sides<ValueId>& result : pair.results) {
      const auto fits = [&](Side side) {
        return models[side]->graph().values[result[side]].name == names[side];
      };
      if (std::ranges::all_of(both_sides, fits)) return result;
    }
  }
  fail("{}: no longer has this pair. Run the models again.", models[Candidate]->model.path);
}

bool is_chosen(const RunOptions& options, std::size_t candidate) {
  return options.candidate == none || options.candidate == candidate;
}

std::vector<CandidateSetup> setups_for(const Study::State& study, const Report& report,
                                       const RunOptions& options) {
  std::vector<CandidateSetup> setups;
  for (std::size_t at = 0; at < study.matchings.size(); ++at) {
    CandidateSetup& setup = setups.emplace_back(study.sides(at)[Candidate], &study.matchings[at]);
    if (study.is_alone()) continue;
    if (is_chosen(options, at)) setup.changes = checked_changes(options.changes, study, report, at);
    setup.local = includes(options.depth, Depth::Local);
    setup.quantizers = includes(options.depth, Depth::Quantizers) && setup.changes.empty();
    for (const std::string& module : options.modules) {
      setup.modules.push_back({module, required_pairs_within(module, report, at)});
    }
  }
  return setups;
}

// A model that runs alone is measured against itself, and only its histograms mean anything.
void measure_alone(Lockstep& lockstep, Comparison& alone) {
  std::vector<WeightComparison> weights = lockstep.compare_weights(0).pairs;
  alone.measurements = lockstep.measurements(0);
  for (std::size_t at = 0; at < weights.size(); ++at) {
    std::optional<Measurement>& weight = alone.structure.pairs[at].weight = weights[at].weight;
    if (weight) strip_figures(*weight);
    std::ranges::for_each(alone.measurements.pairs[at].results, strip_figures);
  }
  std::ranges::for_each(alone.measurements.outputs, strip_figures);
}

// Fills in one candidate's weights and measurements, and the findings that need no further run.
void measure_candidate(Lockstep& lockstep, std::size_t candidate, const RunOptions& options,
                       Report& report) {
  Comparison& comparison = report.candidates[candidate];
  if (is_chosen(options, candidate)) comparison.structure.changes = options.changes;
  add_weight_comparisons(comparison.structure, lockstep.compare_weights(candidate));
  comparison.measurements = lockstep.measurements(candidate);
  compute_drops(report.reference, comparison);
  // A pair in float does not read the rounded tensors whose SQNR its inputs show.
  for (const std::size_t pair : changes_in(report, candidate).float_pairs) {
    comparison.measurements.pairs[pair].drop_db.reset();
  }
  mark_doubtful_pairs(report.reference, comparison);
  comparison.diagnosis.findings = find_causes(comparison);
}

// Records in each of the three results what it was computed from.
void record_origins(Comparison& comparison, MeasurementsOrigin origin, const Objective& objective) {
  origin.structure.changes = hash_of(comparison.structure.changes);
  comparison.structure.origin = origin.structure;
  comparison.measurements.origin = origin;
  comparison.diagnosis.origin = {origin, objective};
}

void record_samples(const SampleSet& set, const SampleSource& source, Report& report) {
  report.samples = set.size();
  report.source = source;
  report.class_names = set.class_names();
  if (std::error_code ignored; is_directory(source.path, ignored)) {
    for (std::size_t index = 0; index < set.size(); ++index) {
      report.sample_files.push_back(
          fs::path(set.name(index)).lexically_relative(source.path).string());
    }
  }
  report.warnings.insert(report.warnings.end(), set.warnings().begin(), set.warnings().end());
}

}  // namespace

Report Study::diff(const Progress& progress) const {
  state_->require_unchanged();
  Report report = structure();
  Lockstep lockstep(*state_->models[0], setups_for(*state_, report, {}), {}, progress);
  for (std::size_t at = 0; at < report.candidates.size(); ++at) {
    progress.report("Comparing the weights");
    Structure& structure = report.candidates[at].structure;
    add_weight_comparisons(structure, lockstep.compare_weights(at));
    structure.origin = state_->origin(at, progress);
  }
  report.weights_compared = true;
  state_->require_unchanged();
  return report;
}

Report Study::run(const RunOptions& options, const Progress& progress) const {
  const State& study = *state_;
  study.require_unchanged();
  const ThreadScope threads(options.threads);
  const std::string engine = use_quantized_engine(state_->options.quantized_engine);
  SampleSet set = study.open(options.samples, progress);
  if (options.example) set.keep_example(*options.example);
  // A bad last sample should not cost the whole run. Pictures take too long to decode twice.
  for (std::size_t index = 0; index < (set.has_pictures() ? 1 : set.size()); ++index) {
    progress.report("Checking the samples");
    study.read(set, index);
  }

  Report report = structure();
  Lockstep lockstep(*study.models[0], setups_for(study, report, options), scoring_for(options),
                    progress);
  const bool in_turn = std::ranges::any_of(study.models, uses_random_numbers);
  const std::size_t workers = std::clamp<std::size_t>(set.size() / fewest_samples_for_each_worker,
                                                      1, in_turn ? 1 : kernel_threads());
  SampleSchedule schedule(set.size(), workers, options.is_interrupted);
  Hash samples = run_samples(study, set, lockstep, workers, schedule, progress);
  if (options.samples.ignore_padding) samples = samples.with("without padding");
  if (schedule.size() < set.size()) {
    report.partial = true;
    report.warnings.push_back(interrupted_samples_text(schedule.size(), set.size()));
    set.keep_first(schedule.size());
  }

  progress.report("Comparing the weights");
  record_samples(set, options.samples, report);
  report.example = options.example;
  report.weights_compared = true;
  for (std::size_t at = 0; at < study.matchings.size(); ++at) {
    MeasurementsOrigin origin{study.origin(at, progress), samples};
    for (const PreparedModel* model : study.sides(at)) {
      report.partial |= !model->unrunnable.empty();
      if (model->model.uses_quantized_engine) {
        report.quantized_engine = origin.quantized_engine = engine;
      }
    }
    if (study.is_alone()) {
      measure_alone(lockstep, report.alone);
      record_origins(report.alone, origin, {});
    } else {
      measure_candidate(lockstep, at, options, report);
      complete_task(lockstep.task(at), set, at, report);
      Comparison& comparison = report.candidates[at];
      const bool is_diagnosed = is_chosen(options, at) && !report.partial;
      record_origins(comparison, origin,
                     is_diagnosed ? resolved_objective(options, comparison)
                                  : Objective{options.objective.output});
    }
  }
  for (std::size_t at = 0; at < report.candidates.size(); ++at) {
    if (is_chosen(options, at)) diagnose(study, set, options, at, report, progress);
    add_types(report.candidates[at].structure.model, lockstep.seen_types(at)[Candidate]);
  }
  add_types(report.reference, lockstep.seen_types(0)[Reference]);
  study.require_unchanged();
  return report;
}

TensorPair Study::tensors(const RunOptions& options, const ValueNames& values, std::size_t sample,
                          const Progress& progress) const {
  const std::size_t candidate = options.candidate == none ? 0 : options.candidate;
  const Matching& matching = state_->matchings.at(candidate);
  use_quantized_engine(state_->options.quantized_engine);
  SampleSet set = state_->open(options.samples, progress);
  if (options.example) set.keep_example(*options.example);
  if (sample >= set.size()) fail("The samples have changed since the run. Run the models again.");
  state_->require_unchanged();
  const std::vector<Sample> samples = state_->read(set, sample).inputs;
  const ChangeSet changes = options.changes.empty()
                                ? ChangeSet()
                                : checked_changes(options.changes, *state_, structure(), candidate);
  TensorPair tensors =
      tensors_of(result_named(values, state_->sides(candidate), matching), state_->sides(candidate),
                 matching, changes, {samples[0], samples[candidate + 1]}, sample, progress);
  tensors.sample = set.name(sample);
  set.require_unchanged(sample);
  state_->require_unchanged();
  return tensors;
}

}  // namespace twinlens
