// Builds the model in which ONNX Runtime runs one node.
#pragma once

#include <onnx/onnx_pb.h>

#include "core/graph/onnx_call.h"
#include "core/onnx/model_checks.h"
#include "core/onnx/tensor_reader.h"

namespace twinlens::from_onnx {

// Takes a node's operator and attributes, and then its inputs one by one. All names are replaced,
// so that equal nodes give equal models.
class OneNodeBuilder {
 public:
  // The model holds its own copy of any external data in the node's attributes.
  OneNodeBuilder(const onnx::NodeProto& node, const Opsets& opsets, TensorReader& tensors);

  void add_input(const OneNodeModel::Input& input);
  void add_constant(const OnnxTensor& tensor);
  void skip_input();
  // Adds a value that the node's subgraph reads by name.
  void add_captured(const std::string& name, const OneNodeModel::Input& input);
  // Gives a random operator this seed, unless it has one.
  void seed(std::int64_t number);

  OneNodeModel finish();

 private:
  std::string next_input();

  onnx::ModelProto model_;
  std::vector<OneNodeModel::Input> inputs_;
};

// The integer operator's node as `float_operator`, with the attributes that it shares with that.
onnx::NodeProto as_float_node(const onnx::NodeProto& node, const std::string& float_operator);

}  // namespace twinlens::from_onnx
