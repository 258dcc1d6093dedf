#include "core/onnx/one_node_model.h"

#include <onnx/defs/schema.h>

#include <algorithm>

#include "core/onnx/attributes.h"

namespace twinlens::from_onnx {
namespace {

constexpr int ir_version = 10;
// ONNX Runtime supports every operator set between these two.
constexpr int oldest_opset = 7;
constexpr int settled_opset = 21;

// The oldest operator set that defines the node as the file's does. ONNX Runtime can then run most
// nodes of a file that is newer than it.
int oldest_equal_opset(const onnx::NodeProto& node, const std::string& domain, int version) {
  if (std::ranges::any_of(node.attribute(), &onnx::AttributeProto::has_g)) return version;
  const onnx::OpSchema* schema =
      node.domain() == domain ? onnx::OpSchemaRegistry::Schema(node.op_type(), version, domain)
                              : nullptr;
  if (schema == nullptr) return domain.empty() ? std::min(version, settled_opset) : version;
  return std::max(schema->SinceVersion(), domain.empty() ? std::min(version, oldest_opset) : 1);
}

}  // namespace

OneNodeBuilder::OneNodeBuilder(const onnx::NodeProto& node, const Opsets& opsets,
                               TensorReader& tensors) {
  model_.set_ir_version(ir_version);
  Opsets needed = opsets;
  needed.emplace(node.domain(), 1);
  const bool has_body = std::ranges::any_of(node.attribute(), &onnx::AttributeProto::has_g);
  for (const auto& [domain, version] : needed) {
    if (!has_body && !domain.empty() && domain != node.domain()) continue;
    onnx::OperatorSetIdProto& opset = *model_.add_opset_import();
    opset.set_domain(domain);
    opset.set_version(oldest_equal_opset(node, domain, version));
  }
  onnx::GraphProto& graph = *model_.mutable_graph();
  graph.set_name("node");
  onnx::NodeProto& own = *graph.add_node();
  own.set_op_type(node.op_type());
  own.set_domain(node.domain());
  *own.mutable_attribute() = node.attribute();
  for_each_tensor(own, [&](onnx::TensorProto& tensor) {
    if (tensor.data_location() == onnx::TensorProto::EXTERNAL) {
      tensor = tensors.read(tensor).as_proto(std::string(tensor.name()));
    }
  });
  for (const std::string& name : node.output()) {
    const std::string numbered = name.empty() ? "" : "output " + std::to_string(own.output_size());
    own.add_output(numbered);
    if (!name.empty()) graph.add_output()->set_name(numbered);
  }
}

std::string OneNodeBuilder::next_input() {
  onnx::NodeProto& node = *model_.mutable_graph()->mutable_node(0);
  const std::string name = "input " + std::to_string(node.input_size());
  node.add_input(name);
  return name;
}

void OneNodeBuilder::add_input(const OneNodeModel::Input& input) {
  add_captured(next_input(), input);
}

void OneNodeBuilder::add_constant(const OnnxTensor& tensor) {
  *model_.mutable_graph()->add_initializer() = tensor.as_proto(next_input());
}

void OneNodeBuilder::skip_input() { model_.mutable_graph()->mutable_node(0)->add_input(""); }

void OneNodeBuilder::add_captured(const std::string& name, const OneNodeModel::Input& input) {
  model_.mutable_graph()->add_input()->set_name(name);
  inputs_.push_back(input);
}

void OneNodeBuilder::seed(std::int64_t number) {
  onnx::NodeProto& node = *model_.mutable_graph()->mutable_node(0);
  if (find_attribute(node, "seed") != nullptr) return;
  onnx::AttributeProto& seed = *node.add_attribute();
  seed.set_name("seed");
  seed.set_type(onnx::AttributeProto::FLOAT);
  seed.set_f(static_cast<float>(number));
}

OneNodeModel OneNodeBuilder::finish() { return {model_.SerializeAsString(), std::move(inputs_)}; }

onnx::NodeProto as_float_node(const onnx::NodeProto& node, const std::string& float_operator) {
  onnx::NodeProto result;
  const std::size_t dot = float_operator.rfind('.');
  if (dot != std::string::npos) result.set_domain(float_operator.substr(0, dot));
  result.set_op_type(float_operator.substr(dot + 1));
  *result.mutable_output() = node.output();
  const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(result.op_type(), result.domain());
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    if (schema == nullptr || schema->attributes().contains(attribute.name())) {
      *result.add_attribute() = attribute;
    }
  }
  return result;
}

}  // namespace twinlens::from_onnx
