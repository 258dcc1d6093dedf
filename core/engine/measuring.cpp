// Runs a study's models on samples.
#include <fmt/format.h>
#include <algorithm>
#include <atomic>
#include <future>
#include "core/analysis/sweep.h"
#include "core/base/error.h"
#include "core/engine/diagnosing.h"
#include "core/engine/hypotheses.h"
#include "core/engine/pair_info.h"
#include "core/ops/arguments.h"
#include "core/report/differences.h"
#include "core/report/findings.h"
#include "core/report/wording.h"
#include "core/runtime/library.h"

namespace twinlens {
namespace {

// Fewer would not pay for a second copy of each kernel's set-up.
constexpr std::size_t fewest_samples_for_each_worker = 8;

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

// These draw from one generator for the whole process, so their samples must run in turn.
bool uses_chance(const std::shared_ptr<const PreparedModel>& model) {
  return std::ranges::any_of(model->graph().nodes, [](const Node& node) {
    return node.info.trait == Trait::Random || is_training(node);
  });
}

// Whole samples keep cores busier than the halves of each operator do. Each worker always takes the
// same samples, so a report does not depend on timing.
void run_samples(const Study::State& study, const SampleSet& set, Lockstep& lockstep,
                 std::size_t workers, const Progress& progress) {
  const std::size_t threads = kernel_threads() / workers;
  std::atomic<bool> has_failed = false;
  const auto work = [&](Lockstep& own, std::size_t first) {
    const ThreadScope scope(threads);
    try {
      for (std::size_t index = first; index < set.size() && !has_failed; index += workers) {
        const std::string stage = fmt::format("Running sample {} of {}", index + 1, set.size());
        study.on_sample(set, index, [&](const std::vector<Sample>& samples) {
          own.run(samples, index, [&](double share) {
            if (first == 0) {
              progress.report(
                  stage, (static_cast<double>(index) + (share * static_cast<double>(workers))) /
                             static_cast<double>(set.size()));
            }
          });
        });
      }
    } catch (...) {
      has_failed = true;
      throw;
    }
  };
  std::vector<Lockstep> twins;
  for (std::size_t at = 1; at < workers; ++at) twins.push_back(lockstep.twin());
  std::vector<std::future<void>> others;
  others.reserve(twins.size());
  for (Lockstep& twin : twins) {
    others.push_back(std::async(std::launch::async, work, std::ref(twin), others.size() + 1));
  }
  work(lockstep, 0);
  for (std::future<void>& other : others) other.get();
  for (const Lockstep& twin : twins) lockstep.merge(twin);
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

std::vector<Contender> contenders_for(const Study::State& study, const Report& report,
                                      const RunOptions& options) {
  std::vector<Contender> contenders;
  for (std::size_t at = 0; at < study.matchings.size(); ++at) {
    Contender& contender =
        contenders.emplace_back(study.sides(at)[Candidate], &study.matchings[at]);
    if (study.is_alone()) continue;
    if (is_chosen(options, at)) {
      contender.intervention = intervention_for(options.hypothesis, study, report, at);
    }
    contender.local = options.depth >= Depth::Local;
    contender.quantizers = options.depth >= Depth::Quantizers && contender.intervention.empty();
    for (const std::string& module : options.modules) {
      contender.sections.push_back(pairs_in(module, report, at));
    }
  }
  return contenders;
}

}  // namespace

Report Study::diff(const Progress& progress) const {
  state_->require_unchanged();
  Report report = structure();
  Lockstep lockstep(*state_->models[0], contenders_for(*state_, report, {}), progress);
  for (std::size_t at = 0; at < report.candidates.size(); ++at) {
    progress.report("Comparing the weights");
    add_weight_figures(report.candidates[at], lockstep.figures(at), false);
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
  const SampleSet set = study.open(options.samples, progress);
  // A bad last sample should not cost the whole run. Pictures take too long to decode twice.
  for (std::size_t index = 0; index < (set.has_pictures() ? 1 : set.size()); ++index) {
    progress.report("Checking the samples");
    study.read(set, index);
  }

  Report report = structure();
  Lockstep lockstep(*study.models[0], contenders_for(study, report, options), progress);
  const bool in_turn =
      options.depth >= Depth::Quantizers || std::ranges::any_of(study.models, uses_chance);
  run_samples(study, set, lockstep,
              std::clamp<std::size_t>(set.size() / fewest_samples_for_each_worker, 1,
                                      in_turn ? 1 : kernel_threads()),
              progress);

  progress.report("Comparing the weights");
  report.samples = set.size();
  report.source = options.samples;
  if (std::error_code ignored; is_directory(options.samples.path, ignored)) {
    for (std::size_t index = 0; index < set.size(); ++index) {
      report.sample_files.push_back(file_name(set.name(index)));
    }
  }
  report.weights_compared = true;
  report.warnings.insert(report.warnings.end(), set.warnings().begin(), set.warnings().end());
  for (const auto& model : study.models) {
    report.partial |= !model->unrunnable.empty();
    if (model->model.uses_quantized_engine) report.quantized_engine = engine;
  }
  for (std::size_t at = 0; at < study.matchings.size(); ++at) {
    Comparison& comparison = study.is_alone() ? report.alone : report.candidates[at];
    add_figures(comparison, lockstep.figures(at), options.modules, study.is_alone());
    if (study.is_alone()) break;
    compute_drops(report.reference, comparison);
    raise_doubts(report.reference, comparison);
    comparison.findings = find_causes(comparison);
    if (is_chosen(options, at)) comparison.hypothesis = options.hypothesis;
    // Such a pair does not read the rounded tensors whose SQNR its inputs show.
    for (const std::size_t pair : intervention_in(report, at).float_pairs) {
      comparison.pairs[pair].drop_db.reset();
    }
  }
  for (std::size_t at = 0; at < report.candidates.size(); ++at) {
    if (is_chosen(options, at)) diagnose(study, set, options, at, report, progress);
  }
  study.require_unchanged();
  return report;
}

TensorPair Study::tensors(const RunOptions& options, const Sides<std::string>& values,
                          std::size_t sample, const Progress& progress) const {
  const std::size_t candidate = options.candidate == none ? 0 : options.candidate;
  const Matching& matching = state_->matchings.at(candidate);
  use_quantized_engine(state_->options.quantized_engine);
  const SampleSet set = state_->open(options.samples, progress);
  if (sample >= set.size()) fail("The samples have changed since the run. Run the models again.");
  state_->require_unchanged();
  const std::vector<Sample> samples = state_->read(set, sample);
  const Intervention intervention =
      options.hypothesis.empty()
          ? Intervention()
          : intervention_for(options.hypothesis, *state_, structure(), candidate);
  TensorPair tensors =
      tensors_of(result_named(values, state_->sides(candidate), matching), state_->sides(candidate),
                 matching, intervention, {samples[0], samples[candidate + 1]}, sample, progress);
  tensors.sample = set.name(sample);
  set.require_unchanged(sample);
  state_->require_unchanged();
  return tensors;
}

}  // namespace twinlens
