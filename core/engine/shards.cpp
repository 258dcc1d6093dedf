// Runs a share of the samples, and merges the parts of all shares into one report.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "core/diagnose/sensitivity.h"
#include "core/engine/measuring.h"
#include "core/engine/part_file.h"

namespace twinlens {
namespace {

namespace fs = std::filesystem;

std::vector<std::size_t> samples_of(Shard shard, std::size_t all) {
  std::vector<std::size_t> indices;
  for (std::size_t index = shard.index; index < all; index += std::min(shard.count, all)) {
    indices.push_back(index);
  }
  return indices;
}

Hash hash_of_files(const SampleSet& set, Samples indices, const Progress& progress) {
  Hash sum;
  for (const std::size_t index : indices) sum.value += set.hash_of_files(index, progress).value;
  return sum;
}

std::vector<StructureOrigin> origins_of(const Study::State& study, const Progress& progress) {
  std::vector<StructureOrigin> origins;
  origins.reserve(study.matchings.size());
  for (std::size_t at = 0; at < study.matchings.size(); ++at) {
    origins.push_back(study.origin(at, progress));
  }
  return origins;
}

// The objective, with the output on which these samples have its metric.
Objective objective_in(const TaskSums& task, Objective objective) {
  const auto sums = std::ranges::find(task.metrics, objective.metric, &MetricSums::kind);
  if (!objective.output && sums != task.metrics.end()) objective.output = sums->output;
  return objective;
}

// Where the shard found the file, or else at the same path from here.
fs::path located(const fs::path& path, const Part& part, const fs::path& part_path) {
  if (path.empty()) return path;
  std::error_code ignored;
  const fs::path there = part.folder / path;
  if (fs::exists(there, ignored)) return fs::equivalent(there, path, ignored) ? path : there;
  if (fs::exists(path, ignored)) return path;
  fail(
      "{}: was run on {}, which is not there now. A merge needs the models and the samples: put "
      "them back, or merge in a folder that has them at the same paths.",
      part_path.string(), there.string());
}

// Adds up the parts of one run, which it reads one at a time.
class Merge {
 public:
  Merge(const Part& first, fs::path first_path, StudyRun& run, const Progress& progress)
      : first_(first), first_path_(std::move(first_path)), run_(run), progress_(progress) {}

  void add(const Part& part, const fs::path& path) {
    require_same_run(part, path);
    if (const auto [earlier, is_new] = paths_.emplace(part.shard.index, path); !is_new) {
      fail("{}: is shard {}/{}, and so is {}. Give each part once.", path.string(),
           part.shard.index, part.shard.count, earlier->second.string());
    }
    const std::vector<std::size_t> indices = samples_of(part.shard, run_.samples().size());
    if (part.all_samples != run_.samples().size() ||
        part.sample_files != hash_of_files(run_.samples(), indices, progress_)) {
      fail(
          "{}: was run on other samples or labels than {} holds now. Run every shard on the same "
          "ones.",
          path.string(),
          first_.options.samples.path.empty() ? first_path_.string()
                                              : first_.options.samples.path.string());
    }
    try {
      run_.lockstep().merge(part.sums);
      covered_.sweeps.resize(std::max(covered_.sweeps.size(), part.sweeps.size()));
      for (std::size_t at = 0; at < part.sweeps.size(); ++at) {
        covered_.sweeps[at].merge(part.sweeps[at]);
      }
    } catch (const Damaged& damage) {
      fail("{}: is a damaged part: {}. Run its shard again.", path.string(), damage.what());
    }
    covered_.samples.insert(covered_.samples.end(), indices.begin(), indices.end());
    samples_.value += part.samples.value;
  }

  Report finish() {
    constexpr std::size_t most_named = 20;
    std::ranges::sort(covered_.samples);
    std::vector<std::size_t> missing;
    for (std::size_t at = 0; at < first_.shard.count && missing.size() < most_named; ++at) {
      if (!paths_.contains(at)) missing.push_back(at);
    }
    if (covered_.samples.empty()) {
      fail("{}: ran no sample. Give the other parts too.", first_path_.string());
    }
    if (!missing.empty()) {
      run_.report().partial = true;
      run_.report().warnings.push_back(
          fmt::format("Only {} of {} shards were merged, so the figures cover {} of {} samples. "
                      "Run the others ({}{}), and merge again.",
                      paths_.size(), first_.shard.count, covered_.samples.size(),
                      first_.all_samples, fmt::join(missing, ", "),
                      missing.size() + paths_.size() < first_.shard.count ? " and more" : ""));
    }
    return run_.finish(covered_, samples_);
  }

 private:
  void require_same_run(const Part& part, const fs::path& path) const {
    const auto refuse = [&](std::string_view what) {
      fail("{}: was run with {} than {}. Merge only the parts of one run.", path.string(), what,
           first_path_.string());
    };
    if (part.origins != first_.origins) refuse("other models, rules or manual pairs");
    if (part.shard.count != first_.shard.count) refuse("another number of shards");
    if (const std::string option = differing_option(part, first_); !option.empty()) {
      refuse(fmt::format("other options ({})", option));
    }
  }

  const Part& first_;
  fs::path first_path_;
  StudyRun& run_;
  const Progress& progress_;
  std::map<std::size_t, fs::path> paths_;  // By shard.
  Covered covered_;
  Hash samples_;
};

}  // namespace

std::string Study::run_shard(const RunOptions& options, Shard shard,
                             const Progress& progress) const {
  state_->require_unchanged();
  StudyRun run(*state_, structure(), options, progress);
  const SampleSet& set = run.samples();
  std::vector<std::size_t> indices = samples_of(shard, set.size());
  Part part{.shard = shard,
            .folder = fs::current_path().string(),
            .study = state_->options,
            .options = options,
            .origins = origins_of(*state_, progress),
            .all_samples = set.size(),
            .sample_files = hash_of_files(set, indices, progress),
            .samples = run.run(indices),
            .sums = run.lockstep().sums()};
  for (const auto& model : state_->models) part.models.push_back(model->model.path);
  for (std::size_t at = 0; includes(options.depth, Depth::Sensitivity) && at < part.sums.size();
       ++at) {
    const SensitivityRuns runs(run.report().candidates.at(at).structure,
                               includes(options.depth, Depth::Isolation));
    CandidateSweeps sweeps(*state_, set, options, at,
                           objective_in(part.sums[at].task, options.objective), progress);
    part.sweeps.push_back(sweeps.run({}, runs.variants(), "Bypassing each quantizer",
                                     swept_samples(indices, options)));
  }
  state_->require_unchanged();
  return part_json(part);
}

Report Study::merge_parts(const std::vector<fs::path>& parts, const MergeOptions& options,
                          const Progress& progress) {
  const Part first = load_part(parts.at(0));
  const auto find = [&](const fs::path& path) { return located(path, first, parts[0]); };
  std::vector<fs::path> models(first.models.size());
  std::ranges::transform(first.models, models.begin(), find);
  StudyOptions reading = first.study;
  reading.rules = find(reading.rules);
  reading.decode_picture = options.decode_picture;
  RunOptions running = first.options;
  running.samples.path = find(running.samples.path);
  running.samples.labels = find(running.samples.labels);
  running.threads = options.threads;
  std::vector<fs::path> inputs = models;
  inputs.insert(inputs.end(), {running.samples.path, running.samples.labels, reading.rules});
  if (options.check_inputs) options.check_inputs(inputs);

  const Study study(models, reading, progress);
  if (origins_of(*study.state_, progress) != first.origins) {
    fail("{}: was run on other models or rules than {} are now. Run the shards again.",
         parts[0].string(), fmt::join(first.models, " and "));
  }
  StudyRun run(*study.state_, study.structure(), running, progress);
  Merge merge(first, parts[0], run, progress);
  for (std::size_t at = 0; at < parts.size(); ++at) {
    progress.report("Merging the parts",
                    static_cast<double>(at) / static_cast<double>(parts.size()));
    merge.add(load_part(parts[at]), parts[at]);
  }
  return merge.finish();
}

}  // namespace twinlens
