#include "core/device/onnx_cutter.h"

#include <algorithm>
#include <limits>
#include <ranges>

#include "core/base/error.h"
#include "core/formats/mapped_file.h"
#include "core/graph/onnx_call.h"
#include "core/onnx/model_checks.h"
#include "core/onnx/tensor_reader.h"
#include "core/runtime/tensors.h"

namespace twinlens {
namespace {

// Before this version, a file had to list its weights among its inputs.
constexpr std::int64_t first_ir_with_plain_weights = 4;

void declare(onnx::ValueInfoProto& info, const std::string& name, const at::Tensor& tensor) {
  info.set_name(name);
  onnx::TypeProto::Tensor& type = *info.mutable_type()->mutable_tensor_type();
  type.set_elem_type(onnx_element_type(dtype_of(tensor.scalar_type())));
  onnx::TensorShapeProto& shape = *type.mutable_shape();
  for (const std::int64_t size : tensor.sizes()) shape.add_dim()->set_dim_value(size);
}

std::vector<std::string> operators_of(const std::string& model) {
  onnx::ModelProto proto;
  std::vector<std::string> names;
  if (!proto.ParseFromString(model)) return names;
  for (const onnx::NodeProto& node : proto.graph().node()) {
    const std::string name = (node.domain().empty() ? "" : node.domain() + '.') + node.op_type();
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

}  // namespace

struct OnnxCutter::File {
  std::string path;
  onnx::ModelProto model;
};

OnnxCutter::OnnxCutter(const std::string& path) : file_(std::make_unique<File>(path)) {
  const Bytes bytes = map_file(path);
  onnx::ModelProto& model = file_->model;
  if (!model.ParseFromArray(bytes.view.data(), static_cast<int>(bytes.view.size()))) {
    fail("{}: has changed on disk since it was opened. Open it again.", path);
  }
  const from_onnx::Opsets opsets = from_onnx::checked_opsets(model);
  from_onnx::inline_functions(model);
  from_onnx::sort_and_check_nodes(*model.mutable_graph(), opsets);
}

OnnxCutter::~OnnxCutter() = default;

OnnxCut OnnxCutter::cut(const NamedTensors& inputs, const NamedTensors& outputs) const {
  const onnx::ModelProto& whole = file_->model;
  onnx::ModelProto model;
  model.set_ir_version(std::max(whole.ir_version(), first_ir_with_plain_weights));
  model.set_producer_name("Twinlens");
  *model.mutable_opset_import() = whole.opset_import();
  onnx::GraphProto& graph = *model.mutable_graph();
  graph.set_name("stretch");
  std::set<std::string> needed;
  for (const auto& [name, tensor] : outputs) {
    declare(*graph.add_output(), name, tensor);
    needed.insert(name);
  }
  const auto is_computed = [&](const std::string& name) {
    return !name.empty() && needed.contains(name) && !inputs.contains(name);
  };
  std::set<std::string> produced;
  for (const onnx::NodeProto& node : std::views::reverse(whole.graph().node())) {
    if (std::ranges::none_of(node.output(), is_computed)) continue;
    *graph.add_node() = node;
    produced.insert(node.output().begin(), node.output().end());
    needed.insert(node.input().begin(), node.input().end());
    needed.merge(from_onnx::captured_names(node));
  }
  std::ranges::reverse(*graph.mutable_node());

  OnnxCut result;
  for (const auto& [name, tensor] : inputs) {
    if (!needed.contains(name) || produced.contains(name)) continue;
    declare(*graph.add_input(), name, tensor);
    result.inputs.push_back(name);
  }
  from_onnx::TensorReader reader(file_->path);
  const auto take_in = [&](onnx::TensorProto& tensor) {
    if (tensor.data_location() == onnx::TensorProto::EXTERNAL) {
      tensor = reader.read(tensor).as_proto(std::string(tensor.name()));
    }
  };
  for (const onnx::TensorProto& tensor : whole.graph().initializer()) {
    if (needed.contains(tensor.name())) take_in(*graph.add_initializer() = tensor);
  }
  for (onnx::NodeProto& node : *graph.mutable_node()) from_onnx::for_each_tensor(node, take_in);
  if (model.ByteSizeLong() > std::numeric_limits<int>::max()) {
    fail("{}: this stretch has over 2 GB of weights, which one ONNX file cannot hold.",
         file_->path);
  }
  result.model = model.SerializeAsString();
  return result;
}

std::vector<std::string> new_operators(const std::string& before, const std::string& after) {
  const std::vector<std::string> known = operators_of(before);
  std::vector<std::string> names = operators_of(after);
  std::erase_if(names,
                [&](const std::string& name) { return std::ranges::count(known, name) > 0; });
  return names;
}

}  // namespace twinlens
