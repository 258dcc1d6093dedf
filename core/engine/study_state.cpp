#include "core/engine/study_state.h"

#include <fmt/format.h>
#include <algorithm>
#include "core/analysis/device.h"
#include "core/base/enum_names.h"
#include "core/base/error.h"
#include "core/base/parallel.h"
#include "core/ops/arguments.h"
#include "core/runtime/library.h"
#include "core/samples/sample_binding.h"

namespace twinlens {
namespace {

namespace fs = std::filesystem;

// The operator or input of this name: `none` for an empty name, and absent if there is no such
// node.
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
    std::vector<UserPairing> user_pairings;
    for (const Pairing& pairing : options.pairings) {
      if (pairing.candidate != at || is_alone()) continue;
      const auto ours = node_named(reference->graph(), pairing.reference_node);
      const auto theirs = node_named(candidate->graph(), pairing.candidate_node);
      if (ours && theirs) {
        user_pairings.push_back({*ours, *theirs});
      } else {
        warnings.push_back(fmt::format(
            "{}: has no operator \"{}\", so a saved pairing is left out. Pair the nodes again.",
            (ours ? candidate : reference)->model.path,
            ours ? pairing.candidate_node : pairing.reference_node));
      }
    }
    matchings.push_back(match(*reference, *candidate, rules.fusions, user_pairings));
  }
}

std::size_t Study::State::first_from(const fs::path& path) const {
  const auto is_from = [&](const auto& model) { return model->model.path == path; };
  return static_cast<std::size_t>(std::ranges::find_if(models, is_from) - models.begin());
}

StructureOrigin Study::State::origin(std::size_t candidate, const Progress& progress) const {
  const std::scoped_lock lock(file_hashes->mutex);
  if (file_hashes->values.empty()) {
    std::vector<Hash> values(models.size());
    for_each_index(models.size(), [&](std::size_t at) {
      if (const auto found = options.deployments.find(at); found != options.deployments.end()) {
        const auto& [kind, dump, dtype] = found->second;
        values[at] = Hash()
                         .with(enum_name(kind))
                         .with(dump)
                         .with(dtype_name(dtype.value_or(DType::Unknown)));
        return;
      }
      values[at] = hash_of_file(models[at]->model.path, {progress.stop});
      for (const std::string& file : models[at]->model.data_files) {
        values[at] = values[at].with(hash_of_file(file, {progress.stop}).value);
      }
    });
    for (const auto& [at, deployment] : options.deployments) {
      values[at] = values[at].with(values[first_from(models[at]->model.path)].value);
    }
    require_unchanged();
    file_hashes->values = std::move(values);
  }
  Hash matching = rules_hash;
  for (const Pairing& pairing : options.pairings) {
    if (pairing.candidate != candidate) continue;
    matching = matching.with(pairing.reference_node).with(pairing.candidate_node);
  }
  return {{file_hashes->values[0], file_hashes->values[is_alone() ? 0 : candidate + 1]}, matching};
}

std::vector<fs::path> Study::State::changed_files() const {
  std::vector<fs::path> changed;
  for (const auto& [path, stamp] : stamps) {
    if (stamp_of(path) != stamp) changed.push_back(path);
  }
  return changed;
}

void Study::State::require_unchanged() const {
  for (const fs::path& path : changed_files()) {
    fail("{}: has changed on disk since it was opened. Open it again.", path.string());
  }
  if (failed_reads() != failed_reads_before) {
    fail(
        "{}: this model, another or a sample could not be read to its end. Check their disk, and "
        "open them again.",
        models[0]->model.path);
  }
}

std::size_t Study::State::workers_for(std::size_t wanted) const {
  // Random operators draw from one generator for the whole process, so their samples run in turn.
  const bool in_turn = std::ranges::any_of(models, [](const auto& model) {
    return std::ranges::any_of(model->graph().nodes, [](const Node& node) {
      return node.info.trait == Trait::Random || is_training(node);
    });
  });
  return std::clamp<std::size_t>(wanted, 1, in_turn ? 1 : kernel_threads());
}

StudySample Study::State::read(const SampleSet& set, std::size_t index) const {
  Batch batch = set.read(index);
  StudySample sample{{batch.inputs}, std::move(batch.examples)};
  for (std::size_t at = 0; at < matchings.size(); ++at) {
    sample.inputs.push_back(sample_for_candidate(sides(at)[Candidate]->model, models[0]->model,
                                                 batch.inputs, set.name(index)));
  }
  return sample;
}

void Study::State::on_sample(const SampleSet& set, std::size_t index,
                             const std::function<void(const StudySample&)>& work) const {
  const auto require_sound_files = [&] {
    set.require_unchanged(index);
    require_unchanged();
  };
  require_sound_files();
  const StudySample sample = read(set, index);
  try {
    work(sample);
  } catch (const DeviceError&) {
    throw;
  } catch (const ScoringError& error) {
    const std::filesystem::path& labels = set.labels_path();
    fail("{}{}: {}", set.name(index), labels.empty() ? "" : " with " + labels.string(),
         error.what());
  } catch (const Error& error) {
    require_sound_files();
    fail("{}\nThe sample was {}. Check that the model runs on it in {}.", error.what(),
         set.name(index), models.back()->model.is_onnx ? "ONNX Runtime" : "PyTorch");
  }
  require_sound_files();
}

}  // namespace twinlens
