// What else changes when PyTorch's quantizers are told to leave a layer in float.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/ops/prepared_model.h"

namespace twinlens {

// The lowest value of a sigmoid, a tanh or a softmax, whose highest is 1. Absent for other nodes.
std::optional<double> fixed_range_low(const Node& node);

// The sigmoids, tanhs and softmaxes that take an int8 kernel's result while it is quantized. After
// a layer in float, FX mode would quantize their input on the range of their output, so they must
// go into float with it.
std::vector<NodeId> fixed_range_readers(const Graph& graph, const Readers& readers, NodeId kernel);

// The indices of the quantizers that PT2E would not insert with these nodes in float: those around
// pooling, reshapes and sums that take nothing but the results of layers in float. `is_layer` tells
// the nodes that belong to a layer with weights.
std::vector<std::size_t> quantizers_left_out(const PreparedModel& model, const Readers& readers,
                                             const std::function<bool(NodeId)>& is_float,
                                             const std::function<bool(NodeId)>& is_layer);

}  // namespace twinlens
