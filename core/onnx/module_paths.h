// Recovers the PyTorch modules and source lines that an exporter has left in an ONNX file.
#pragma once

#include <string>
#include <string_view>

#include "core/graph/graph.h"

namespace twinlens::from_onnx {

// The module in a name that the TorchScript exporter gave: "layer1.0.conv" for
// "/layer1/layer1.0/conv/Conv". Empty if the name has no such path.
std::string module_in_name(std::string_view node_name);

// The node's module or, where it has none, the one in its weight's name: "fc" for "fc.weight" and
// "fc.weight_quantized". A convolution also takes that one if its own is the batch norm beside it.
std::string module_by_parameter(const Node& node, std::string_view weight_name);

// Reads one entry of the metadata that the dynamo exporter leaves on a node.
void read_metadata(std::string_view key, std::string_view value, Node& node, Graph& graph);

}  // namespace twinlens::from_onnx
