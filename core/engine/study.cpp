#include "core/engine/study.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/analysis/lockstep.h"
#include "core/base/error.h"
#include "core/engine/model_info.h"
#include "core/engine/pair_info.h"
#include "core/formats/mapped_file.h"
#include "core/formats/model_file.h"
#include "core/formats/sample_binding.h"
#include "core/formats/samples.h"
#include "core/graph/text.h"
#include "core/prepare/prepare.h"

namespace twinlens {

namespace fs = std::filesystem;

struct Study::State {
  std::vector<PreparedModel> models;
  std::vector<FileStamp> stamps;
  std::vector<Matching> matchings;  // For each candidate; with none, the reference's with itself.

  bool is_alone() const { return models.size() == 1; }
  const PreparedModel& contender(std::size_t index) const {
    return models[is_alone() ? 0 : index + 1];
  }

  std::vector<Sample> read_for_all(const SampleSet& set, std::size_t index) const {
    std::vector<Sample> samples{set.read(index)};
    for (std::size_t at = 0; at < matchings.size(); ++at) {
      samples.push_back(
          sample_for(contender(at).model, models[0].model, samples[0], set.name(index)));
    }
    return samples;
  }
};

Study::Study(const std::vector<fs::path>& paths, const Progress& progress)
    : state_(std::make_unique<State>()) {
  if (paths.empty()) fail("No model was given. Name a .pt2 file.");
  for (const fs::path& path : paths) {
    progress.report("Reading " + path.filename().string());
    state_->stamps.push_back(stamp_of(path));
    state_->models.push_back(prepare(read_model(path), progress));
  }
  for (std::size_t at = 0; at < std::max<std::size_t>(paths.size() - 1, 1); ++at) {
    progress.report("Matching the graphs");
    state_->matchings.push_back(match(state_->models[0], state_->contender(at)));
  }
}

Study::~Study() = default;

Report Study::structure() const {
  Report report;
  Described reference = describe_model(state_->models[0], report.warnings);
  for (std::size_t at = 0; at < state_->matchings.size(); ++at) {
    const Models models{state_->models.data(), &state_->contender(at)};
    if (state_->is_alone()) {
      report.alone = describe_pairs(state_->matchings[at], models, {&reference, nullptr});
      break;
    }
    Described candidate = describe_model(*models[Candidate], report.warnings);
    report.candidates.push_back(
        describe_pairs(state_->matchings[at], models, {&reference, &candidate}));
    report.candidates.back().model = std::move(candidate.info);
  }
  report.reference = std::move(reference.info);
  return report;
}

std::vector<fs::path> Study::changed_files() const {
  std::vector<fs::path> changed;
  for (std::size_t at = 0; at < state_->models.size(); ++at) {
    const fs::path path = state_->models[at].model.path;
    if (stamp_of(path) != state_->stamps[at]) changed.push_back(path);
  }
  return changed;
}

std::size_t Study::check_samples(const fs::path& inputs) const {
  const SampleSet set(state_->models[0].model, inputs);
  state_->read_for_all(set, 0);
  return set.size();
}

Report Study::run(const fs::path& inputs, const Progress& progress) const {
  // Weights are mapped, so those of a file that was saved again no longer fit its graph.
  const auto require_unchanged = [&] {
    for (const fs::path& path : changed_files()) {
      fail("{}: has changed on disk since it was opened. Open it again.", path.string());
    }
  };
  require_unchanged();
  const SampleSet set(state_->models[0].model, inputs);
  // A bad last sample should not cost the whole run.
  for (std::size_t index = 0; index < set.size(); ++index) {
    progress.report("Checking the samples");
    state_->read_for_all(set, index);
  }

  std::vector<Contender> contenders;
  contenders.reserve(state_->matchings.size());
  for (const Matching& matching : state_->matchings) {
    contenders.push_back({&state_->contender(contenders.size()), &matching});
  }
  Lockstep lockstep(state_->models[0], contenders, progress);
  for (std::size_t index = 0; index < set.size(); ++index) {
    require_unchanged();
    const std::string stage = fmt::format("Running sample {} of {}", index + 1, set.size());
    const std::vector<Sample> samples = state_->read_for_all(set, index);
    try {
      lockstep.run(samples, [&](double share) {
        progress.report(stage,
                        (static_cast<double>(index) + share) / static_cast<double>(set.size()));
      });
    } catch (const Error& error) {
      fail("{}\nThe sample was {}. Check that the model runs on it in PyTorch.", error.what(),
           set.name(index));
    }
  }

  progress.report("Comparing the weights", 1);
  Report report = structure();
  report.samples = set.size();
  report.inputs = inputs.string();
  report.warnings.insert(report.warnings.end(), set.warnings().begin(), set.warnings().end());
  report.partial = std::ranges::any_of(
      state_->models, [](const PreparedModel& model) { return !unrunnable_nodes(model).empty(); });
  for (std::size_t at = 0; at < contenders.size(); ++at) {
    Comparison& comparison = state_->is_alone() ? report.alone : report.candidates[at];
    add_figures(comparison, lockstep.figures(at), state_->is_alone());
    compute_drops(report.reference, comparison);
  }
  require_unchanged();
  return report;
}

std::string Study::reference_text() const { return graph_text(state_->models[0].graph()); }

bool is_report_file(const fs::path& path) {
  try {
    const Bytes bytes = map_file(path);
    const std::size_t start = bytes.view.find_first_not_of(" \t\r\n\xef\xbb\xbf");
    // A safetensors file starts with a length, whose first byte may be a brace by chance.
    return start != std::string_view::npos && bytes.view[start] == '{' &&
           bytes.view.substr(0, 8).find('\0') == std::string_view::npos;
  } catch (const Error&) {
    return false;
  }
}

bool is_sample_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored) || is_torch_save(path);
}

SavedReport load_report(const fs::path& path) {
  const Bytes bytes = map_file(path);
  try {
    return parse_report(bytes.view);
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

}  // namespace twinlens
