// Checks a device against its file, blames the stretches that do not follow, and writes them out.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/base/atomic_file.h"
#include "core/base/output_path.h"
#include "core/device/reproducer.h"
#include "core/device/runtime_search.h"
#include "core/device/saturation.h"
#include "core/engine/deployed_run.h"
#include "core/results/ranking.h"
#include "core/runtime/library.h"
#include "core/runtime/narrow_model.h"
#include "core/text/deployment_text.h"

namespace twinlens {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_blamed_stretches = 5;
constexpr std::size_t most_saturation_samples = 4;

// "a/b/Add to Mul" for "a/b/Add" and "a/b/Mul".
std::string place_between(const Node& first, const Node& last) {
  const auto name = [](const Node& node) {
    return node.onnx && node.name.starts_with('/')
               ? node.name
               : qualified_name({.name = node.name, .module = node.module});
  };
  std::string from = name(first);
  const std::string to = name(last);
  if (from == to) return from;
  const std::string shared(to.begin(), std::ranges::mismatch(from, to).in2);
  return fmt::format("{} to {}", from, to.substr(shared.find_last_of("/.") + 1));
}

// The nodes that matter most come first, since the first carries the finding in the graph. They are
// the operators that compute on what earlier stretches gave, and not those that build a mask.
Finding blame_stretch(const Graph& graph, std::vector<NodeId> nodes, const Stretch& stretch) {
  std::set<NodeId> on_data;
  for (const NodeId id : nodes) {
    const auto is_data = [&](ValueId value) {
      const NodeId producer = graph.values[value].producer;
      if (producer == none || std::ranges::binary_search(nodes, producer)) {
        return on_data.contains(producer);
      }
      const Role role = graph.nodes[producer].role;
      return role == Role::Operator || role == Role::Quantizer;
    };
    if (std::ranges::any_of(graph.nodes[id].operands(), is_data)) on_data.insert(id);
  }
  const auto rank = [&](NodeId id) {
    const Node& node = graph.nodes[id];
    return std::tuple(node.role == Role::Quantizer, !on_data.contains(id),
                      node.info.only_moves_data());
  };
  std::ranges::stable_sort(nodes, {}, rank);
  const auto last = std::prev(std::ranges::upper_bound(nodes, rank(nodes[0]), {}, rank));
  Finding finding{.cause = Cause::RuntimeDiffers};
  finding.evidence =
      DeviceEvidence{stretch, place_between(graph.nodes[nodes[0]], graph.nodes[*last]),
                     graph.nodes[*last].is_input()};
  std::rotate(nodes.begin(), last, last + 1);  // Its result is the one that has a figure.
  for (const NodeId id : nodes) finding.nodes.push_back(graph.nodes[id].name);
  return finding;
}

// With only some tensors recorded, one faulty node may lie in several stretches. Only the first of
// them is blamed.
std::vector<Finding> blame_dump(const Graph& graph, const Device& device,
                                const std::vector<std::pair<ValueId, Stretch>>& stretches) {
  const std::set<ValueId> recorded(device.values.begin(), device.values.end());
  std::set<NodeId> blamed;
  std::vector<Finding> findings;
  for (const auto& [value, stretch] : stretches) {
    if (stretch.follows || findings.size() == most_blamed_stretches) continue;
    const std::vector<NodeId> nodes =
        stretch_nodes(graph, value, [&](ValueId id) { return recorded.contains(id); });
    if (std::ranges::any_of(nodes, [&](NodeId id) { return blamed.contains(id); })) continue;
    blamed.insert(nodes.begin(), nodes.end());
    findings.push_back(blame_stretch(graph, nodes, stretch));
  }
  return findings;
}

Sample sample_for(const SampleRun& run, std::size_t index, std::size_t candidate) {
  return run.study.read(run.set, index).inputs[candidate + 1];
}

// Tipped roundings can make so much of a whole model's difference that a fault hides in it. So an
// output that follows, but is not close, is looked into as well.
std::vector<Finding> blame_runtime(const SampleRun& run, std::size_t candidate,
                                   const std::vector<std::pair<ValueId, Stretch>>& outputs,
                                   DeviceCheck& check) {
  constexpr double close_db = 40;
  if (outputs.empty()) return {};
  const auto& [value, stretch] = *std::ranges::min_element(outputs, {}, [](const auto& each) {
    return std::pair(each.second.follows, sortable_db(each.second.sqnr));
  });
  if (stretch.follows && sortable_db(stretch.sqnr) >= close_db) return {};
  const PreparedModel& model = *run.study.sides(candidate)[Candidate];
  const std::optional<RuntimeFault> fault = find_runtime_fault(
      model, sample_for(run, stretch.worst_sample, candidate), stretch.worst_sample, run.progress);
  if (!fault && stretch.follows) return {};
  if (!fault) {
    return {blame_stretch(model.graph(), {model.graph().values[value].producer}, stretch)};
  }
  if (stretch.follows) check.stretches.insert(check.stretches.begin(), fault->stretch);
  Finding finding = blame_stretch(model.graph(), fault->nodes, fault->stretch);
  auto& evidence = std::get<DeviceEvidence>(finding.evidence);
  evidence.level = fault->level;
  evidence.kernels = fault->kernels;
  return {finding};
}

}  // namespace

PreparedModel deployed_model(PreparedModel model, const Deployment& deployment) {
  const std::string& path = model.model.path;
  if (deployment.kind == Deployment::Kind::Runtime && !model.model.is_onnx) {
    fail("{}: is not an ONNX file, so ONNX Runtime cannot run it. Name its ONNX export last.",
         path);
  }
  if (deployment.is_device()) return model;
  if (deployment.dtype != DType::Float16 && deployment.dtype != DType::BFloat16) {
    fail("{}: can only be simulated in float16 or bfloat16. Choose one of them.", path);
  }
  narrow(model.model, deployment.dtype.value_or(DType::Float16));
  return model;
}

std::optional<OpenDevice> open_device(const SampleRun& run, std::size_t candidate) {
  const Deployment* deployment = run.study.deployment(candidate);
  if (deployment == nullptr || !deployment->is_device()) return std::nullopt;
  const PreparedModel& model = *run.study.sides(candidate)[Candidate];
  if (deployment->kind == Deployment::Kind::Runtime) {
    run.progress.report("Loading the model into ONNX Runtime");
    return open_runtime(model);
  }
  // One example fills a batch with its copies, which the device never ran.
  if (run.options.example) {
    return OpenDevice{{.run = [](const Sample&, std::size_t) { return Device::Tensors(); }}};
  }
  return open_dump(model, deployment->dump,
                   {sample_for(run, 0, candidate), run.set.size(), run.options.samples.limit > 0},
                   run.progress);
}

void check_device(const SampleRun& run, Samples samples, const OpenDevice& device,
                  std::size_t candidate, Report& report) {
  const PreparedModel& model = *run.study.sides(candidate)[Candidate];
  const bool is_runtime = run.study.deployment(candidate)->kind == Deployment::Kind::Runtime;
  Comparison& comparison = report.candidates[candidate];
  comparison.diagnosis.findings.clear();
  if (device.device.values.empty()) return;
  StretchCheck check(model, device.device,
                     is_runtime ? runtime_tolerance(model) : tolerance_for(device.check.tensors),
                     run.progress);
  for_each_sample(run, samples, "Checking the device against the file",
                  [&](const StudySample& sample, std::size_t index, const auto&) {
                    check.add(sample.inputs[candidate + 1], index);
                  });
  const std::vector<std::pair<ValueId, Stretch>> stretches = check.stretches();
  DeviceCheck& result = comparison.measurements.device.emplace(device.check);
  const std::vector<std::size_t> pair_of =
      run.study.matchings[candidate].candidate_pairs(model.graph().nodes.size());
  for (const auto& [value, stretch] : stretches) {
    result.stretches.push_back(stretch);
    const std::size_t pair = pair_of[model.graph().values[value].producer];
    if (pair == none) continue;
    std::optional<Sqnr>& worst = comparison.measurements.pairs[pair].device;
    if (!worst || sortable_db(stretch.sqnr) < sortable_db(*worst)) worst = stretch.sqnr;
  }
  comparison.diagnosis.findings = is_runtime ? blame_runtime(run, candidate, stretches, result)
                                             : blame_dump(model.graph(), device.device, stretches);
  if (is_runtime) {
    std::vector<Sample> first;
    for (const std::size_t index :
         samples.first(std::min(samples.size(), most_saturation_samples))) {
      first.push_back(sample_for(run, index, candidate));
    }
    result.saturating = saturating_layers(model, first, run.progress);
  }
  std::ranges::copy(device.warnings, std::back_inserter(report.warnings));
  std::ranges::move(device_warnings(comparison), std::back_inserter(report.warnings));
}

void check_reproducer_folder(const fs::path& folder) {
  std::error_code ignored;
  if (!exists(folder, ignored)) {
    check_writable(folder.has_filename() ? folder : folder.parent_path());
  } else if (!is_directory(folder, ignored) || !is_empty(folder, ignored)) {
    fail("{}: exists already. Name a new or empty folder for the reproducer.", folder.string());
  }
}

void Study::write_reproducer(const fs::path& folder, const Report& report, std::size_t candidate,
                             std::size_t finding, const Progress& progress) const {
  check_reproducer_folder(folder);
  progress.report("Writing the reproducer");
  state_->require_unchanged();
  use_quantized_engine(state_->options.quantized_engine);
  const Comparison& comparison = report.candidates.at(candidate);
  const Deployment* deployment = state_->deployment(candidate);
  if (deployment == nullptr || finding >= comparison.diagnosis.findings.size() ||
      !has_reproducer(comparison.diagnosis.findings[finding], comparison.model())) {
    fail("The findings have changed meanwhile. Choose the stretch again.");
  }
  const Finding& blamed = comparison.diagnosis.findings[finding];
  const Stretch& figures = std::get<DeviceEvidence>(blamed.evidence).stretch;
  const PreparedModel& model = *state_->sides(candidate)[Candidate];
  const Graph& graph = model.graph();
  SampleSet set = state_->open(report.source, progress);
  const RunOptions options{.samples = report.source, .example = report.example};
  if (report.example) set.keep_example(*report.example);
  const SampleRun run{*state_, set, options, progress};
  BlamedStretch stretch{.index = figures.worst_sample};
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    if (std::ranges::count(blamed.nodes, graph.nodes[id].name) == 0) continue;
    stretch.nodes.push_back(id);
    for (const ValueId result : graph.nodes[id].results) {
      if (graph.values[result].name == figures.value) stretch.result = result;
    }
  }
  if (stretch.result == none || stretch.index >= set.size()) {
    fail("{}: the model or the samples have changed since the run. Run the models again.",
         model.model.path);
  }
  stretch.sample = sample_for(run, stretch.index, candidate);
  const std::optional<OpenDevice> dump =
      deployment->kind == Deployment::Kind::Recorded ? open_device(run, candidate) : std::nullopt;
  stretch.dump = dump ? &dump->device : nullptr;
  const std::map<std::string, std::string> files = reproducer_files(model, stretch, progress);
  std::error_code problem;
  create_directory(folder, problem);
  if (problem) fail_to_write(folder, problem.value());
  for (const auto& [name, content] : files) write_file(folder / name, content);
}

}  // namespace twinlens
