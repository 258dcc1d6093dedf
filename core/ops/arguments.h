// What an operator's named arguments mean.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/graph/graph.h"

namespace twinlens {

// The node's arguments that are not tensors, in a form that is equal wherever the meaning is equal:
// `dim=-1` and `dim=1` on a matrix, or `stride=[2, 2]` and `stride=2`.
std::vector<Setting> normalised_settings(const Graph& graph, const Node& node);

// Whether swapping the node's two operands leaves its result the same.
bool commutes(const Node& node);
// The positions of the tensors among the node's arguments. Each tensor in a list takes a position
// of its own. Constant tensors are listed only if `with_constants` is true.
std::vector<std::size_t> tensor_positions(const Graph& graph, const Node& node,
                                          bool with_constants);

// The node's operands without the stored levels, scales and zero points of an integer operator.
std::vector<ValueId> real_operands(const Node& node);

// Whether the node has an argument of this name whose value is True.
bool is_set(const Node& node, std::string_view flag);
// The tensors that the node changes in place.
std::vector<ValueId> written_operands(const Node& node);

// The lowest and the highest value that a ReLU or a clamp lets through. Absent for other nodes, and
// where a bound is a tensor.
std::optional<std::pair<double, double>> clamp_bounds(const Node& node);

// Whether the node is a dropout or a batch norm that was exported in training mode.
bool is_training(const Node& node);

// Whether a constant passed as this argument is one of the operator's weights or biases.
bool takes_weight(const Graph& graph, const Node& node, const NamedArgument& argument);

// Whether a tensor of this type holds a quantizer's levels: integers, or floats of 8 bits.
bool holds_levels(DType dtype);
// The number of elements in the value's declared shape; 0 if the value is not a tensor or a size is
// dynamic, and 1 if no shape is declared.
std::int64_t element_count(const Value& value);

// A weight as its operator takes it, with what is needed to put its output channels first.
struct WeightOperand {
  ValueId value = none;
  // The axis of the output channels. In a transposed convolution, it spans only one group.
  std::size_t channel_axis = 0;
  std::int64_t transposed_groups = 0;  // A transposed convolution's groups; otherwise 0.
  bool is_packed = false;  // Only the operator knows the layout. See `Trait::PacksWeight`.
};

// The operator's main weight, as opposed to its bias, if that weight is a constant.
std::optional<WeightOperand> main_weight(const Graph& graph, const Node& node);
// The bias of a convolution or a linear layer, if it has a constant one; otherwise `none`.
ValueId layer_bias(const Graph& graph, const Node& node);
// How many levels each byte of a packed weight holds, given the operator that takes the weight.
std::int64_t packed_levels_per_byte(const Node& node);
// All the weight matrices of a recurrent layer, such as an LSTM, in the order of its arguments.
std::vector<ValueId> recurrent_weights(const Graph& graph, const Node& node);

}  // namespace twinlens
