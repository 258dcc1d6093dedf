#include "core/device/reproducer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/device/onnx_cutter.h"
#include "core/mlir/mlir.h"
#include "core/runtime/interpreter.h"

namespace twinlens {
namespace {

using Files = std::map<std::string, std::string>;

std::string npy_of(at::Tensor tensor) {
  constexpr std::size_t alignment = 64;
  constexpr std::string_view magic("\x93NUMPY\x01\x00", 8);
  if (tensor.is_quantized()) tensor = tensor.int_repr();
  if (tensor.is_floating_point() && tensor.scalar_type() != at::kHalf &&
      tensor.element_size() < 4) {
    tensor = tensor.to(at::kFloat);  // NumPy lacks these types.
  }
  tensor = tensor.contiguous();
  char kind = tensor.is_floating_point() ? 'f' : 'u';
  if (kind == 'u' && tensor.is_signed()) kind = tensor.is_complex() ? 'c' : 'i';
  if (tensor.scalar_type() == at::kBool) kind = 'b';
  std::string header = fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({}{})}}",
                                   kind, tensor.element_size(), fmt::join(tensor.sizes(), ", "),
                                   tensor.dim() == 1 ? "," : "");
  header.append(alignment - 1 - ((magic.size() + 2 + header.size()) % alignment), ' ') += '\n';
  std::string file(magic);
  file += static_cast<char>(header.size() % 256);
  file += static_cast<char>(header.size() / 256);
  return file + header +
         std::string(static_cast<const char*>(tensor.const_data_ptr()), tensor.nbytes());
}

// The tensors of one run of the stretch.
struct StretchTensors {
  std::map<ValueId, at::Tensor> inputs;
  std::map<ValueId, at::Tensor> results;  // By the file.
  at::Tensor device;
};

StretchTensors run_stretch(const Model& model, const BlamedStretch& stretch,
                           const Progress& progress) {
  const Graph& graph = model.graph;
  const auto is_inside = [&](NodeId id) { return std::ranges::binary_search(stretch.nodes, id); };
  const Device::Tensors dumped =
      stretch.dump != nullptr ? stretch.dump->run(stretch.sample, stretch.index) : nullptr;
  StretchTensors tensors;
  const auto revise = [&](ValueId value, const at::Tensor& computed) {
    at::Tensor device = dumped ? dumped(value, computed) : at::Tensor();
    if (!is_inside(graph.values[value].producer)) return device;
    tensors.results[value] = computed.clone();
    if (value == stretch.result) tensors.device = device;
    return at::Tensor();
  };
  Interpreter run(model, progress, 0);
  run.start(stretch.sample, stretch.index, {.revise = revise});
  while (run.next_node() <= stretch.nodes.back()) {
    for (const ValueId id : is_inside(run.next_node()) ? graph.needs(graph.nodes[run.next_node()])
                                                       : std::vector<ValueId>()) {
      const Value& value = graph.values[id];
      if (value.is_constant || is_inside(value.producer) || tensors.inputs.contains(id)) continue;
      if (const at::Tensor tensor = run.tensor(id); tensor.defined()) {
        tensors.inputs[id] = tensor.clone();
      }
    }
    run.step();
  }
  return tensors;
}

Files onnx_files(const Model& model, const BlamedStretch& stretch, StretchTensors tensors) {
  NamedTensors inputs;
  for (const auto& [id, tensor] : tensors.inputs) inputs[model.graph.values[id].name] = tensor;
  const std::string& output = model.graph.values[stretch.result].name;
  const at::Tensor& expected = tensors.results.at(stretch.result);
  const OnnxCut cut = OnnxCutter(model.path).cut(inputs, {{output, expected}});
  if (stretch.dump == nullptr) {
    tensors.device = OptimisedSession(cut.model, OptimisationLevel::All).run(inputs).at(output);
  }
  Files files{{"model.onnx", cut.model},
              {"expected_0.npy", npy_of(expected)},
              {"device_0.npy", npy_of(tensors.device)}};
  for (std::size_t at = 0; at < cut.inputs.size(); ++at) {
    files[fmt::format("input_{}.npy", at)] = npy_of(inputs.at(cut.inputs[at]));
  }
  return files;
}

Files mlir_files(const Model& model, const BlamedStretch& stretch, const StretchTensors& tensors,
                 const Progress& progress) {
  Files files;
  mlir::Signature signature;
  try {
    signature = mlir::write_mlir(
        model, stretch.nodes, false, [&](std::string_view text) { files["model.mlir"] += text; },
        progress);
  } catch (const mlir::UnsupportedNode& refusal) {
    fail("{}: the stretch cannot be written as MLIR: {}. Check the model's ONNX export instead.",
         model.path, refusal.what());
  }
  const auto add = [&](const char* stem, const std::vector<ValueId>& values,
                       const std::map<ValueId, at::Tensor>& known) {
    for (std::size_t at = 0; at < values.size(); ++at) {
      if (const auto found = known.find(values[at]); found != known.end()) {
        files[fmt::format("{}_{}.npy", stem, at)] = npy_of(found->second);
      }
    }
  };
  add("input", signature.parameters, tensors.inputs);
  add("expected", signature.results, tensors.results);
  add("device", signature.results, {{stretch.result, tensors.device}});
  return files;
}

}  // namespace

std::map<std::string, std::string> reproducer_files(const PreparedModel& model,
                                                    const BlamedStretch& stretch,
                                                    const Progress& progress) {
  StretchTensors tensors = run_stretch(model.model, stretch, progress);
  if (!tensors.results.contains(stretch.result) ||
      (stretch.dump != nullptr && !tensors.device.defined())) {
    fail("{}: the samples or the dump have changed since the run. Run the models again.",
         model.model.path);
  }
  return model.model.is_onnx ? onnx_files(model.model, stretch, std::move(tensors))
                             : mlir_files(model.model, stretch, tensors, progress);
}

}  // namespace twinlens
