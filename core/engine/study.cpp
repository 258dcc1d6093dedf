#include "core/engine/study.h"

#include <fmt/format.h>
#include <algorithm>
#include <future>
#include "core/base/atomic_file.h"
#include "core/base/error.h"
#include "core/base/module_path.h"
#include "core/engine/deployed_run.h"
#include "core/engine/structure_report.h"
#include "core/engine/study_state.h"
#include "core/formats/model_file.h"
#include "core/graph/outputs.h"
#include "core/graph/text.h"
#include "core/mlir/mlir.h"
#include "core/onnx/onnx_file.h"
#include "core/prepare/prepare.h"
#include "core/repair/changes.h"
#include "core/runtime/library.h"
#include "core/runtime/onnx_kernels.h"
#include "core/samples/data_file.h"
#include "core/text/recipe_text.h"
#include "core/torchscript/torchscript.h"

namespace twinlens {

namespace fs = std::filesystem;

namespace {

// A study's models, not yet matched.
std::shared_ptr<Study::State> read_models(const std::vector<fs::path>& paths, StudyOptions options,
                                          const Progress& progress) {
  if (paths.empty()) fail("No model was given. Name a .pt2 or .onnx file.");
  auto state = std::make_shared<Study::State>();
  if (!options.rules.empty()) {
    const Bytes text = map_file(options.rules);
    state->rules = parse_rules(text.view, options.rules.string());
    state->rules_hash = Hash().with(text.view);
  }
  state->options = std::move(options);
  use_quantized_engine(state->options.quantized_engine);
  const auto read = [&](const fs::path& path) {
    const OnnxReader onnx = [](const Bytes& file, const fs::path& from) {
      return read_onnx(file, from, infer_onnx_types);
    };
    return prepare(read_model(path, read_torchscript, onnx), state->rules, {progress.stop});
  };
  const auto add = [&](PreparedModel model) {
    if (!state->models.empty()) align_outputs(state->models[0]->graph(), model.model.graph);
    for (const std::string& file : model.model.data_files) {
      state->stamps.emplace(file, stamp_of(file));
    }
    state->models.push_back(std::make_shared<const PreparedModel>(std::move(model)));
  };
  for (const fs::path& path : paths) state->stamps.emplace(path, stamp_of(path));
  // Two at a time: more would only add to the peak of memory.
  const std::map<std::size_t, Deployment>& deployments = state->options.deployments;
  for (std::size_t at = 0; at < paths.size(); at = state->models.size()) {
    progress.report("Reading " + paths[at].filename().string());
    if (deployments.contains(at)) {
      const std::size_t base = state->first_from(paths[at]);
      if (base == at) {
        fail("{}: is deployed, but is none of the models. Open it too.", paths[at].string());
      }
      add(deployed_model(*state->models[base], deployments.at(at)));
      continue;
    }
    std::future<PreparedModel> second;
    if (at + 1 < paths.size() && !deployments.contains(at + 1)) {
      second = std::async(std::launch::async, read, paths[at + 1]);
    }
    add(read(paths[at]));
    if (second.valid()) add(second.get());
  }
  return state;
}

}  // namespace

Study::Study(const std::vector<fs::path>& paths, StudyOptions options, const Progress& progress) {
  const std::shared_ptr<State> state = read_models(paths, std::move(options), progress);
  state->match_all(progress);
  state->require_unchanged();
  state_ = state;
}

std::pair<Study, Report> Study::with_structure(const std::vector<fs::path>& paths,
                                               StudyOptions options, const Progress& progress) {
  const std::shared_ptr<State> state = read_models(paths, std::move(options), progress);
  StructureReport structure(*state);
  state->match_all(progress);
  state->require_unchanged();
  return {Study(state), std::move(structure).finish()};
}

void add_deployment(std::vector<fs::path>& paths, StudyOptions& options, std::size_t base,
                    const Deployment& deployment) {
  options.deployments[paths.size()] = deployment;
  paths.push_back(paths.at(base));
}

Study Study::revised(std::vector<std::string> names, std::vector<Pairing> pairings,
                     const Progress& progress) const {
  if (names == state_->options.names && pairings == state_->options.pairings) return *this;
  auto state = std::make_shared<State>(*state_);
  state->options.names = std::move(names);
  state->options.pairings = std::move(pairings);
  if (state->options.pairings != state_->options.pairings) state->match_all(progress);
  return Study(std::move(state));
}

Report Study::structure() const { return StructureReport(*state_).finish(); }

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
  if (model.is_onnx) {
    fail(
        "{}: is an ONNX file, and the MLIR export writes PyTorch's operators. Export the PyTorch "
        "model that it came from, or convert the file with torch-mlir-import-onnx.",
        model.path);
  }
  std::optional<std::vector<NodeId>> part;
  if (!options.part.empty()) {
    const Matching& matching = state_->matchings[options.candidate];
    part.emplace();
    for (const NodeId id : matching.unmatched[options.side]) {
      if (is_in_module(model.graph.nodes[id].module, options.part)) part->push_back(id);
    }
    const auto pairs = part->empty() ? required_pairs_within : pairs_within;
    for (const std::size_t pair : pairs(options.part, structure(), options.candidate)) {
      std::ranges::copy(matching.pairs[pair].nodes[options.side], std::back_inserter(*part));
    }
  }
  stream_file(path, [&](const Sink& sink) {
    try {
      mlir::write_mlir(model, part, options.weights_as_arguments, sink, progress);
      state_->require_unchanged();
    } catch (const mlir::UnsupportedNode& refusal) {
      fail(
          "{}: {}. Export another part, or save the model with torch.export after "
          "run_decompositions().",
          model.path, refusal.what());
    }
  });
}

void write_recipe(const Recipe& recipe, const fs::path& path) {
  write_file(path, path.extension() == ".json" ? recipe_json(recipe) : recipe_python(recipe));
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
