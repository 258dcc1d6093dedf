// Finds a model's quantizers, whichever operators spell them.
#pragma once

#include <functional>
#include <optional>
#include <vector>
#include "core/graph/model.h"
#include "core/graph/quantization.h"

namespace twinlens {

// One place where a model rounds a tensor: an activation, a weight or a bias.
struct Quantizer {
  // A tensor that the quantizer takes, and a node that reads it.
  struct Operand {
    ValueId value = none;
    NodeId reader = none;
  };

  QuantizerKind kind = QuantizerKind::QuantizeDequantize;
  std::vector<NodeId> nodes;    // In the order in which they run.
  NodeId rounding_node = none;  // The node that rounds; for a weight or a bias, its operator.
  // The tensor before rounding; `none` for a stored weight, and for a tensor inside a kernel.
  ValueId input = none;
  // The rounded tensor, dequantized. One quantize node may feed several dequantize nodes.
  std::vector<ValueId> outputs;
  DType dtype = DType::Unknown;  // The type of the levels.
  bool is_dynamic = false;       // The scale is computed from each sample.
  Granularity granularity = Granularity::Unknown;
  std::optional<Grid> grid;  // Present if the quantizer has one fixed scale and zero point.
  std::optional<GridMismatch> mismatch;  // Present if its levels are dequantized on another grid.
  double levels = 0;                     // The number of levels; 0 where unknown.
  // The index of the first quantizer in this quantizer's group. A group's quantizers have equal
  // grids, and the operators between them only move values, so bypassing just one gains nothing.
  std::size_t group = none;

  NodeId input_reader = none;  // A node of the quantizer that reads `input`.
  ValueId rounded = none;      // The levels, where the graph holds them.
  // Where these are tensors. A level stands for (level - zero_point) * scale.
  Operand scale;
  Operand zero_point;
  // The lowest and the highest level, where an operator's arguments or its type give them.
  std::optional<std::pair<double, double>> limits;

  // Whether `nodes` do nothing but quantize, and so can be skipped.
  bool has_own_nodes() const { return twinlens::has_own_nodes(kind); }
};

// Gives an argument's value, if that is one number and the same for every sample.
using NumberOf = std::function<std::optional<double>(const Argument&)>;

// Finds the quantizers of activations, and gives their own nodes the role Quantizer. Call this
// after `assign_roles`.
std::vector<Quantizer> find_quantizers(Graph& graph, const Readers& readers,
                                       const NumberOf& number_of);

// Fills in the quantizer's type, levels, granularity, scale and grid from its rounding node.
void read_parameters(const Graph& graph, const NumberOf& number_of, Quantizer& quantizer);

// Whether the node is an observer and a fake quantizer in one, as quantization-aware training uses.
bool has_observer(const Node& node);

// Whether the node is a fake quantizer that has been told to pass its input on unchanged.
bool is_switched_off(const Node& node, const NumberOf& number_of);

// Sets each quantizer's `group`.
void group_quantizers(const Graph& graph, std::vector<Quantizer>& quantizers);

// Whether the node is a `quantized::` kernel that takes quantized tensors, and refuses floats.
bool is_static_kernel(const Node& node);

// Whether the node's results stay on the grid of its operands, or near enough to be grouped.
bool keeps_values(const Node& node);

}  // namespace twinlens
