#include "core/engine/measuring.h"

#include <fmt/format.h>
#include <algorithm>
#include <atomic>
#include <numeric>
#include "core/analysis/tensor_capture.h"
#include "core/base/error.h"
#include "core/diagnose/error_flow.h"
#include "core/diagnose/findings.h"
#include "core/engine/pair_info.h"
#include "core/engine/sample_schedule.h"
#include "core/engine/task_results.h"
#include "core/engine/what_if.h"
#include "core/engine/workers.h"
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

// Runs all samples, and returns their hash. A worker always takes the same samples, so a report
// does not depend on timing.
Hash run_samples(const Study::State& study, const SampleSet& set, Samples indices,
                 Lockstep& lockstep, std::size_t workers, SampleSchedule& schedule,
                 const Progress& progress) {
  // A sum does not depend on the order, so samples can be shared out in any way.
  std::atomic<std::uint64_t> sum_of_hashes = 0;
  std::vector<Lockstep> forks;
  for (std::size_t at = 1; at < workers; ++at) forks.push_back(lockstep.fork());
  const auto work = [&](std::size_t first) {
    Lockstep& own = first == 0 ? lockstep : forks[first - 1];
    for (std::size_t at = first; schedule.may_start(at); at += workers) {
      const std::size_t index = indices[at];
      const std::string stage = fmt::format("Running sample {} of {}", at + 1, indices.size());
      study.on_sample(set, index, [&](const StudySample& sample) {
        sum_of_hashes += hash_of(sample.inputs[0]).with(index).value;
        own.run(sample.inputs, sample.examples, index, [&](double share) {
          if (first == 0) {
            progress.report(stage,
                            (static_cast<double>(at) + (share * static_cast<double>(workers))) /
                                static_cast<double>(indices.size()));
          }
        });
      });
    }
  };
  on_workers(workers, work, [&] { schedule.abandon(); });
  for (const Lockstep& fork : forks) lockstep.merge(fork.sums());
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

using Devices = std::vector<std::optional<OpenDevice>>;

Devices open_devices(const SampleRun& run) {
  Devices devices;
  for (std::size_t at = 0; at < run.study.matchings.size(); ++at) {
    devices.push_back(open_device(run, at));
  }
  return devices;
}

std::vector<CandidateSetup> setups_for(const Study::State& study, const Report& report,
                                       const RunOptions& options, const Devices& devices = {}) {
  std::vector<CandidateSetup> setups;
  for (std::size_t at = 0; at < study.matchings.size(); ++at) {
    CandidateSetup& setup = setups.emplace_back(study.sides(at)[Candidate], &study.matchings[at]);
    if (study.is_alone()) continue;
    if (const auto* run = at < devices.size() ? &devices[at] : nullptr;
        run != nullptr && run->has_value()) {
      if (options.candidate == at && !options.changes.empty()) {
        fail(
            "A what-if cannot change what a device computed. Try it on the candidate that is the "
            "file itself.");
      }
      setup.device = &(*run)->device;
      continue;
    }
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
  if (is_chosen(options, candidate) && !is_device(comparison.model())) {
    comparison.structure.changes = options.changes;
  }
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

StudyRun::StudyRun(const Study::State& study, Report structure, const RunOptions& options,
                   const Progress& progress)
    : study_(study),
      options_(options),
      progress_(progress),
      threads_(options.threads),
      engine_(use_quantized_engine(study.options.quantized_engine)),
      set_(study.open(options.samples, progress)),
      report_(std::move(structure)),
      devices_(open_devices({study, set_, options, progress})),
      lockstep_(*study.models[0], setups_for(study, report_, options, devices_),
                scoring_for(options), progress) {
  if (options.example) set_.keep_example(*options.example);
}

Hash StudyRun::run(std::vector<std::size_t>& indices) {
  // A bad last sample should not cost the whole run. Pictures take too long to decode twice.
  for (std::size_t at = 0; at < indices.size() && (at == 0 || !set_.has_pictures()); ++at) {
    progress_.report("Checking the samples");
    study_.read(set_, indices[at]);
  }
  const std::size_t workers = study_.workers_for(indices.size() / fewest_samples_for_each_worker);
  SampleSchedule schedule(indices.size(), workers, options_.is_interrupted);
  const Hash samples = run_samples(study_, set_, indices, lockstep_, workers, schedule, progress_);
  if (schedule.size() < indices.size()) {
    report_.partial = true;
    report_.warnings.push_back(interrupted_samples_text(schedule.size(), indices.size()));
    indices.resize(schedule.size());
    set_.keep_first(indices.back() + 1);
  }
  return samples;
}

Report StudyRun::finish(const Covered& covered, Hash samples) {
  if (options_.samples.ignore_padding) samples = samples.with("without padding");
  progress_.report("Comparing the weights");
  report_.samples = covered.samples.size();
  record_samples(set_, options_.samples, report_);
  report_.example = options_.example;
  report_.weights_compared = true;
  const bool was_interrupted = report_.partial && options_.is_interrupted;
  for (std::size_t at = 0; at < study_.matchings.size(); ++at) {
    MeasurementsOrigin origin{study_.origin(at, progress_), samples};
    bool runs_whole = true;
    for (const PreparedModel* model : study_.sides(at)) {
      runs_whole &= model->unrunnable.empty();
      if (model->model.uses_quantized_engine) {
        report_.quantized_engine = origin.quantized_engine = engine_;
      }
    }
    report_.partial |= !runs_whole;
    if (study_.is_alone()) {
      measure_alone(lockstep_, report_.alone);
      record_origins(report_.alone, origin, {});
    } else {
      measure_candidate(lockstep_, at, options_, report_);
      complete_task(lockstep_.task(at), set_, at, report_);
      Comparison& comparison = report_.candidates[at];
      add_types(comparison.structure.model, lockstep_.seen_types(at)[Candidate]);
      const bool is_diagnosed = is_chosen(options_, at) && runs_whole && !was_interrupted;
      record_origins(comparison, origin,
                     is_diagnosed ? resolved_objective(options_, comparison)
                                  : Objective{options_.objective.output});
    }
  }
  add_types(report_.reference, lockstep_.seen_types(0)[Reference]);
  // The diagnosis decodes the weights for itself, and needs the memory.
  {
    const Lockstep finished = std::move(lockstep_);
  }
  for (std::size_t at = 0; at < report_.candidates.size(); ++at) {
    if (is_chosen(options_, at) && !devices_[at]) {
      diagnose(study_, set_, covered, options_, at, report_, progress_);
    }
    if (study_.deployment(at) != nullptr) check_deployment(covered.samples, at);
  }
  study_.require_unchanged();
  return std::move(report_);
}

void StudyRun::check_deployment(Samples samples, std::size_t candidate) {
  const SampleRun run{study_, set_, options_, progress_};
  try {
    if (const std::optional<OpenDevice>& device = devices_[candidate]) {
      check_device(run, samples, *device, candidate, report_);
    } else {
      check_ranges(run, samples, candidate, report_);
    }
  } catch (const Interrupted&) {
    report_.partial = true;
    report_.warnings.push_back(
        interrupted_diagnosis_text(report_.candidates[candidate].model().name, 0));
  }
}

Report Study::run(const RunOptions& options, const Progress& progress) const {
  state_->require_unchanged();
  StudyRun run(*state_, structure(), options, progress);
  Covered covered{std::vector<std::size_t>(run.samples().size())};
  std::iota(covered.samples.begin(), covered.samples.end(), 0);
  const Hash samples = run.run(covered.samples);
  return run.finish(covered, samples);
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
  const std::optional<OpenDevice> device =
      open_device({*state_, set, options, progress}, candidate);
  TensorPair tensors =
      tensors_of(result_named(values, state_->sides(candidate), matching), *state_->models[0],
                 {.model = state_->sides(candidate)[Candidate],
                  .matching = &matching,
                  .changes = changes,
                  .device = device ? &device->device : nullptr},
                 {samples[0], samples[candidate + 1]}, sample, progress);
  tensors.sample = set.name(sample);
  set.require_unchanged(sample);
  state_->require_unchanged();
  return tensors;
}

}  // namespace twinlens
