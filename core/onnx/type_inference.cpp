#include "core/onnx/type_inference.h"

#include <onnx/shape_inference/implementation.h>

#include <unordered_set>

#include "core/onnx/tensor_reader.h"

namespace twinlens::from_onnx {
namespace {

// The newest IR version is not needed for types, and ONNX Runtime may be older than the file.
constexpr int plain_ir_version = 10;

bool infer_by_standard(onnx::ModelProto& model) {
  try {
    onnx::shape_inference::InferShapes(model, onnx::OpSchemaRegistry::Instance(),
                                       onnx::ShapeInferenceOptions(false, 0, true));
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

// The results of the graph's nodes that have no type yet.
std::vector<std::string> untyped_results(const onnx::GraphProto& graph) {
  std::unordered_set<std::string_view> typed{""};
  for (const auto* infos : {&graph.value_info(), &graph.output()}) {
    for (const onnx::ValueInfoProto& info : *infos) {
      if (info.has_type()) typed.insert(info.name());
    }
  }
  std::vector<std::string> names;
  for (const onnx::NodeProto& node : graph.node()) {
    for (const std::string& name : node.output()) {
      if (!typed.contains(name)) names.push_back(name);
    }
  }
  return names;
}

}  // namespace

void add_inferred_types(onnx::ModelProto& model, InferOnnxTypes by_runtime) {
  model.set_ir_version(plain_ir_version);
  if (!infer_by_standard(model)) {
    model.mutable_graph()->clear_value_info();  // An edit may have left them stale.
    infer_by_standard(model);
  }
  const std::vector<std::string> untyped = untyped_results(model.graph());
  if (untyped.empty() || by_runtime == nullptr) return;
  // ONNX Runtime would open the data files itself, without the checks on their paths.
  bool names_files = false;
  for (onnx::NodeProto& node : *model.mutable_graph()->mutable_node()) {
    for_each_tensor(node, [&](const onnx::TensorProto& tensor) {
      names_files |= tensor.data_location() == onnx::TensorProto::EXTERNAL;
    });
  }
  if (names_files) return;
  onnx::ModelProto asked = model;
  for (const std::string& name : untyped) asked.mutable_graph()->add_output()->set_name(name);
  onnx::GraphProto answer;
  if (!answer.ParseFromString(by_runtime(asked.SerializeAsString()))) return;
  const std::unordered_set<std::string_view> wanted(untyped.begin(), untyped.end());
  for (const onnx::ValueInfoProto& info : answer.output()) {
    if (wanted.contains(info.name())) *model.mutable_graph()->add_value_info() = info;
  }
}

}  // namespace twinlens::from_onnx
