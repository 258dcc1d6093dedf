// Finds a model's quantizers, whichever operators spell them.
#pragma once

#include <functional>
#include <optional>
#include <vector>
#include "core/graph/model.h"
#include "core/graph/quantization.h"

namespace twinlens {

struct Quantizer {
  QuantizerKind kind = QuantizerKind::QuantizeDequantize;
  std::vector<NodeId> nodes;     // In order.
  NodeId rounder = none;         // The one among them that rounds.
  ValueId input = none;          // `none` where that exists only inside a kernel, or not at all.
  std::vector<ValueId> outputs;  // Dequantized. One quantize may feed several dequantizes.
  DType dtype = DType::Unknown;
  bool is_dynamic = false;  // Its scale comes from the sample.
  Granularity granularity = Granularity::Unknown;
  std::optional<Grid> grid;
  double levels = 0;  // How many it has; 0 where unknown.
  // The first of the quantizers with this grid that only moved values lie between. Bypassing one of
  // them alone gains nothing.
  std::size_t group = none;

  bool has_own_nodes() const { return twinlens::has_own_nodes(kind); }
};

// An argument's value, if it is one number and the same for every sample.
using NumberOf = std::function<std::optional<double>(const Argument&)>;

// Those of activations. Gives the role Quantizer to their own nodes. Call it after `assign_roles`.
std::vector<Quantizer> find_quantizers(Graph& graph, const NumberOf& number_of);

// What a node's arguments say about how it rounds.
void read_parameters(const Graph& graph, const NumberOf& number_of, Quantizer& quantizer);

// Sets each one's `group`.
void group_quantizers(const Graph& graph, std::vector<Quantizer>& quantizers);

// Whether it computes on quantized tensors, and so takes no others.
bool is_static_kernel(const Node& node);

}  // namespace twinlens
