// Reads an ONNX node's attributes.
#pragma once

#include <onnx/onnx_pb.h>

#include "core/graph/graph.h"
#include "core/onnx/model_checks.h"
#include "core/onnx/tensor_reader.h"

namespace twinlens::from_onnx {

// Null if the node has no attribute of this name.
const onnx::AttributeProto* find_attribute(const onnx::NodeProto& proto, std::string_view name);

std::int64_t integer_attribute(const onnx::NodeProto& proto, std::string_view name,
                               std::int64_t otherwise);

// Adds the attributes to the node as descriptive arguments, with their defaults filled in, and
// under ATen's names where ATen has the same setting.
void add_settings(const onnx::NodeProto& proto, const Opsets& opsets, TensorReader& tensors,
                  Node& node);

// Before opset 13, a softmax runs over its axis and all later ones together. This adds a setting
// that says so, where it makes a difference.
void mark_flattening(const onnx::NodeProto& proto, const Opsets& opsets, const Graph& graph,
                     Node& node);

}  // namespace twinlens::from_onnx
