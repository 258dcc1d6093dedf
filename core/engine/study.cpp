#include "core/engine/study.h"

#include <fmt/format.h>
#include <algorithm>
#include <future>
#include <ranges>
#include "core/base/error.h"
#include "core/base/module_path.h"
#include "core/engine/diagnosing.h"
#include "core/engine/pair_info.h"
#include "core/engine/study_state.h"
#include "core/formats/model_file.h"
#include "core/graph/text.h"
#include "core/mlir/mlir.h"
#include "core/prepare/prepare.h"
#include "core/runtime/library.h"
#include "core/samples/sample_binding.h"
#include "core/torchscript/torchscript.h"

namespace twinlens {
namespace {

namespace fs = std::filesystem;

// Absent where the name is not one of an operator or an input.
std::optional<NodeId> node_named(const Graph& graph, const std::string& name) {
  if (name.empty()) return none;
  const auto found = std::ranges::find(graph.nodes, name, &Node::name);
  if (found == graph.nodes.end() || (found->role != Role::Operator && found->role != Role::Input)) {
    return std::nullopt;
  }
  return found - graph.nodes.begin();
}

}  // namespace

void Study::State::match_all(const Progress& progress) {
  matchings.clear();
  warnings.clear();
  for (std::size_t at = 0; at < std::max<std::size_t>(models.size() - 1, 1); ++at) {
    progress.report("Matching the graphs");
    const auto [reference, candidate] = sides(at);
    std::vector<Verdict> verdicts;
    for (const Pairing& pairing : options.pairings) {
      if (pairing.candidate != at || is_alone()) continue;
      const auto ours = node_named(reference->graph(), pairing.reference_node);
      const auto theirs = node_named(candidate->graph(), pairing.candidate_node);
      if (ours && theirs) {
        verdicts.push_back({*ours, *theirs});
      } else {
        warnings.push_back(fmt::format(
            "{}: has no operator \"{}\", so a saved pairing is left out. Pair the nodes again.",
            (ours ? candidate : reference)->model.path,
            ours ? pairing.candidate_node : pairing.reference_node));
      }
    }
    matchings.push_back(match(*reference, *candidate, rules.fusions, verdicts));
  }
}

std::vector<fs::path> Study::State::changed_files() const {
  std::vector<fs::path> changed;
  for (std::size_t at = 0; at < models.size(); ++at) {
    const fs::path path = models[at]->model.path;
    if (stamp_of(path) != stamps[at]) changed.push_back(path);
  }
  return changed;
}

void Study::State::require_unchanged() const {
  for (const fs::path& path : changed_files()) {
    fail("{}: has changed on disk since it was opened. Open it again.", path.string());
  }
}

std::vector<Sample> Study::State::read(const SampleSet& set, std::size_t index) const {
  std::vector<Sample> samples{set.read(index)};
  for (std::size_t at = 0; at < matchings.size(); ++at) {
    samples.push_back(
        sample_for(sides(at)[Candidate]->model, models[0]->model, samples[0], set.name(index)));
  }
  return samples;
}

void Study::State::on_sample(const SampleSet& set, std::size_t index,
                             const std::function<void(const std::vector<Sample>&)>& work) const {
  require_unchanged();
  const std::vector<Sample> samples = read(set, index);
  try {
    work(samples);
  } catch (const Error& error) {
    fail("{}\nThe sample was {}. Check that the model runs on it in PyTorch.", error.what(),
         set.name(index));
  }
}

Study::Study(const std::vector<fs::path>& paths, StudyOptions options, const Progress& progress) {
  if (paths.empty()) fail("No model was given. Name a .pt2 file.");
  auto state = std::make_shared<State>();
  if (!options.rules.empty()) {
    state->rules = parse_rules(map_file(options.rules).view, options.rules.string());
  }
  state->options = std::move(options);
  use_quantized_engine(state->options.quantized_engine);
  const auto read = [&](const fs::path& path) {
    return std::make_shared<const PreparedModel>(
        prepare(read_model(path, read_torchscript), state->rules, {progress.stop}));
  };
  for (const fs::path& path : paths) state->stamps.push_back(stamp_of(path));
  // Two at a time: more would only add to the peak of memory.
  for (std::size_t at = 0; at < paths.size(); at += 2) {
    progress.report("Reading " + paths[at].filename().string());
    std::future<std::shared_ptr<const PreparedModel>> second;
    if (at + 1 < paths.size()) second = std::async(std::launch::async, read, paths[at + 1]);
    state->models.push_back(read(paths[at]));
    if (second.valid()) state->models.push_back(second.get());
  }
  state->match_all(progress);
  state_ = std::move(state);
}

Study Study::revised(std::vector<std::string> names, std::vector<Pairing> pairings,
                     const Progress& progress) const {
  auto state = std::make_shared<State>(*state_);
  state->options.names = std::move(names);
  state->options.pairings = std::move(pairings);
  if (state->options.pairings != state_->options.pairings) state->match_all(progress);
  return Study(std::move(state));
}

Report Study::structure() const {
  const StudyOptions& options = state_->options;
  Report report{
      .warnings = state_->warnings, .rules = options.rules.string(), .pairings = options.pairings};
  std::vector<std::vector<std::string>> warnings(state_->models.size());
  const auto describe = [&](std::size_t at) {
    Described described = describe_model(*state_->models[at], warnings[at]);
    if (at < options.names.size()) described.info.name = options.names[at];
    return described;
  };
  std::vector<std::future<Described>> candidates;
  for (std::size_t at = 1; at < warnings.size(); ++at) {
    candidates.push_back(std::async(std::launch::async, describe, at));
  }
  Described reference = describe(0);
  if (state_->is_alone()) {
    report.alone = describe_pairs(state_->matchings[0], state_->sides(0), {&reference, nullptr});
  }
  for (std::size_t at = 0; at + 1 < state_->models.size(); ++at) {
    Described candidate = candidates[at].get();
    report.candidates.push_back(
        describe_pairs(state_->matchings[at], state_->sides(at), {&reference, &candidate}));
    report.candidates.back().model = std::move(candidate.info);
  }
  std::ranges::copy(warnings | std::views::join, std::back_inserter(report.warnings));
  report.reference = std::move(reference.info);
  return report;
}

std::vector<fs::path> Study::changed_files() const { return state_->changed_files(); }

std::size_t Study::check_samples(const SampleSource& source, const Progress& progress) const {
  const SampleSet set = state_->open(source, progress);
  state_->read(set, 0);
  return set.size();
}

std::string Study::reference_text() const { return graph_text(state_->models[0]->graph()); }

void Study::write_mlir(const fs::path& path, const MlirOptions& options,
                       const Progress& progress) const {
  progress.report("Exporting " + path.filename().string());
  state_->require_unchanged();
  const Model& model = state_->sides(options.candidate)[options.side]->model;
  std::optional<std::vector<NodeId>> part;
  if (!options.part.empty()) {
    const Matching& matching = state_->matchings[options.candidate];
    part.emplace();
    for (const NodeId id : matching.unmatched[options.side]) {
      if (lies_in(model.graph.nodes[id].module, options.part)) part->push_back(id);
    }
    for (const std::size_t pair :
         part->empty() ? pairs_in(options.part, structure(), options.candidate)
                       : pairs_within(options.part, structure(), options.candidate)) {
      std::ranges::copy(matching.pairs[pair].nodes[options.side], std::back_inserter(*part));
    }
  }
  stream_file(path, [&](const Sink& sink) {
    try {
      mlir::write_mlir(model, part, options.weights_as_arguments, sink, progress);
    } catch (const mlir::Refusal& refusal) {
      fail(
          "{}: {}. Export another part, or save the model with torch.export after "
          "run_decompositions().",
          model.path, refusal.what());
    }
  });
}

void load_operators(const fs::path& library) { load_library(library); }

std::vector<std::string> available_engines() { return quantized_engines(); }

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

bool is_sample_file(const fs::path& path) { return holds_samples(path); }

SavedReport load_report(const fs::path& path) {
  const Bytes bytes = map_file(path);
  try {
    return parse_report(bytes.view);
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

}  // namespace twinlens
