#include "core/device/devices.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/printable.h"
#include "core/device/dump_matching.h"
#include "core/device/dump_names.h"
#include "core/device/optimised_session.h"
#include "core/runtime/boxing.h"

namespace twinlens {
namespace {

// A dump whose tensors have their places.
class MatchedDump {
 public:
  MatchedDump(const PreparedModel& model, Dump dump)
      : graph_(model.graph()), grids_(model), dump_(std::move(dump)) {}

  void add(const std::string& name, const DumpMatch& match) {
    places_[match.value] = {name, match.reading};
  }

  Device::Tensors read(std::size_t index) const {
    const auto tensors = std::make_shared<std::map<std::string, DumpedTensor>>();
    try {
      for (DumpedTensor& each : dump_.read(index)) tensors->emplace(each.name, each);
    } catch (const Error& error) {
      throw DeviceError(error.what());
    }
    return [this, tensors, index](ValueId value, const at::Tensor& computed) -> at::Tensor {
      const auto place = places_.find(value);
      if (place == places_.end()) return {};
      auto [name, reading] = place->second;
      const auto found = tensors->find(name);
      if (found == tensors->end()) {
        fail<DeviceError>(
            "{}: lacks \"{}\", which {} has. Record the same tensors for every sample.",
            dump_.name(index), name, dump_.name(0));
      }
      const DumpedTensor& dumped = found->second;
      if (std::ranges::count(readings_of(dumped, computed), reading) == 0) {
        const std::string why = misfit_text(dumped, graph_.values[value], computed);
        fail<DeviceError>("{}: \"{}\" {}.", dump_.name(index), name,
                          !dumped.is_raw && dumped.tensor.dtype != reading.dtype
                              ? "has another type than in the first sample. Record all alike"
                              : why);
      }
      const std::optional<Grid> grid = grids_.of(value, computed);
      return like_computed(real_values(read_as(dumped, reading, computed.sizes()), grid), computed,
                           grid);
    };
  }

 private:
  const Graph& graph_;
  ValueGrids grids_;
  Dump dump_;
  std::unordered_map<ValueId, std::pair<std::string, Reading>> places_;
};

void require_every_sample(const Dump& dump, const std::filesystem::path& path,
                          const RecordedSamples& samples) {
  if (dump.size() == samples.count || (dump.size() > samples.count && samples.may_be_more)) return;
  fail("{}: holds the tensors of {}, but there {} {}. Record each sample once, in order{}.",
       path.string(), counted(dump.size(), "sample"), samples.count == 1 ? "is" : "are",
       samples.count,
       dump.size() < samples.count ? fmt::format(", or add --limit {}", dump.size())
                                   : ", and name the same samples with --inputs");
}

}  // namespace

OpenDevice open_dump(const PreparedModel& model, const std::filesystem::path& path,
                     const RecordedSamples& samples, const Progress& progress) {
  const Graph& graph = model.graph();
  const Dump dump(path, samples.count);
  require_every_sample(dump, path, samples);
  const DumpedSample first = dump.read(0);
  if (first.empty()) fail("{}: holds no tensor. Save a dict of tensors by name.", dump.name(0));
  const std::vector<DumpMatch> matches = match_dump(model, first, samples.first, progress);
  const auto matched = std::make_shared<MatchedDump>(model, dump);
  OpenDevice opened{.warnings = dump.warnings()};
  for (std::size_t at = 0; at < first.size(); ++at) {
    const DumpMatch& match = matches[at];
    if (match.value == none) {
      if (!match.misfit.empty()) fail("{}: \"{}\" {}.", dump.name(0), first[at].name, match.misfit);
      opened.check.unmatched.push_back(first[at].name);
      continue;
    }
    matched->add(first[at].name, match);
    opened.device.values.push_back(match.value);
    opened.check.tensors.push_back({first[at].name, graph.values[match.value].name,
                                    match.reading.dtype, match.is_by_content,
                                    match.reading.is_channels_last, match.is_dequantized});
  }
  const auto is_input = [&](ValueId id) { return graph.producer_of(id)->is_input(); };
  if (std::ranges::all_of(opened.device.values, is_input)) {
    fail(
        "{}: holds no result of {}, by name or by content. It has \"{}\", and the model's names "
        "are "
        "like \"{}\". Check that the device ran this model on these samples.",
        dump.name(0), model.model.path, first[0].name,
        graph.outputs.empty() ? "" : graph.values[graph.outputs[0]].name);
  }
  opened.device.run = [matched](const Sample&, std::size_t index) { return matched->read(index); };
  return opened;
}

OpenDevice open_runtime(const PreparedModel& model) {
  const Graph& graph = model.graph();
  const auto explaining = [&model](const char* verb, const auto& work) {
    try {
      return work();
    } catch (const std::exception& problem) {
      fail<DeviceError>(
          "{}: ONNX Runtime cannot {} it with its optimisations on: {} Leave out --runtime to run "
          "the file node by node.",
          model.model.path, verb, explain(problem));
    }
  };
  OpenDevice opened;
  std::ranges::copy_if(graph.outputs, std::back_inserter(opened.device.values),
                       [&](ValueId id) { return is_recordable(graph, id); });
  opened.device.run = [&graph, explaining, grids = ValueGrids(model),
                       session = explaining("load", [&] {
                         return OptimisedSession(model.model.path);
                       })](const Sample& sample, std::size_t /*index*/) -> Device::Tensors {
    NamedTensors inputs;
    for (std::size_t at = 0; at < graph.inputs.size(); ++at) {
      const Value& input = graph.values[graph.inputs[at]];
      inputs[input.name] = box_leaf(sample[at], dtype_of(input), DType::Float32).toTensor();
    }
    return [&graph, &grids, outputs = explaining("run", [&] { return session.run(inputs); })](
               ValueId value, const at::Tensor& computed) -> at::Tensor {
      const auto found = outputs.find(graph.values[value].name);
      if (found == outputs.end() || !is_recordable(graph, value)) return {};
      if (!computed.is_quantized()) return found->second;
      const std::optional<Grid> grid = grids.of(value, computed);
      return like_computed(real_values(found->second, grid), computed, grid);
    };
  };
  return opened;
}

}  // namespace twinlens
