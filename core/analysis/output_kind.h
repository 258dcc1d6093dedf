// Tells from a graph what kind of tensor an output is.
#pragma once

#include "core/graph/graph.h"

namespace twinlens {

// Whether the value is a linear layer's result, perhaps reshaped, quantized or put through
// log_softmax.
bool is_logits(const Graph& graph, ValueId value);

// Whether the value is the result of a softmax or a sigmoid, perhaps reshaped or quantized.
bool is_probability(const Graph& graph, ValueId value);

// Whether the value holds integers that were cast from floats, as a picture does, and not indices.
bool is_cast_from_float(const Graph& graph, ValueId value);

// Where an output of two axes or more has its channels.
enum class ChannelPlace : std::uint8_t {
  Second,
  Last,
  Shorter,  // The shorter of those two: a convolution's result was reshaped.
};
ChannelPlace channel_place(const Graph& graph, ValueId value);

}  // namespace twinlens
