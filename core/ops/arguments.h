// What an operator's named arguments mean.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/graph/graph.h"

namespace twinlens {

// The arguments that are no tensors, spelled alike wherever they mean the same: `dim=-1` and
// `dim=1` on a matrix, or `1` and `1.0`.
std::vector<Setting> normalised_settings(const Graph& graph, const Node& node);

// Whether its two operands may trade places.
bool commutes(const Node& node);
// Where its tensors stand among its arguments, with lists of tensors laid out.
std::vector<std::size_t> tensor_places(const Graph& graph, const Node& node, bool with_constants);

// Whether it has that argument, and it is True.
bool is_set(const Node& node, std::string_view flag);
// The tensors that it changes in place.
std::vector<ValueId> written_operands(const Node& node);

// Whether this is dropout or batch norm that was exported in training mode.
bool is_training(const Node& node);

// Whether a constant passed as this argument is one of the operator's weights or biases.
bool takes_weight(const Graph& graph, const Node& node, const NamedArgument& argument);

// Whether a tensor of this type holds a quantizer's levels: integers, or floats of 8 bits.
bool holds_levels(DType dtype);
// The number of elements in the value's declared shape; 0 if the value is not a tensor.
std::int64_t element_count(const Value& value);

struct WeightOperand {
  ValueId value = none;
  // The axis of the output channels. For a transposed convolution, of those within a group.
  std::size_t channel_axis = 0;
  std::int64_t transposed_groups = 0;  // 0 for anything but a transposed convolution.
};

// The operator's main weight, if it has a constant one.
std::optional<WeightOperand> main_weight(const Graph& graph, const Node& node);
// All the matrices of an LSTM and its kin, in order.
std::vector<ValueId> recurrent_weights(const Graph& graph, const Node& node);

}  // namespace twinlens
