// Finds a model's quantizers, whichever operators spell them.
#pragma once

#include <functional>
#include <optional>
#include <vector>
#include "core/graph/model.h"

namespace twinlens {

struct Quantizer {
  enum class Kind : std::uint8_t {
    RoundTrip,  // Quantize and dequantize nodes.
    Fake,       // One node that rounds, into floats or into a quantized tensor.
    Kernel,     // Part of an operator's own work, so there is nothing to take out.
    Weight,     // Its node is the operator that takes the weight.
  };
  enum class Granularity : std::uint8_t { Unknown, Tensor, Channel, Token, Group };

  // For one fixed scale over the whole tensor.
  struct Grid {
    double scale = 1;
    double zero_point = 0;
    double lowest_level = 0;
    double highest_level = 0;

    double low() const { return (lowest_level - zero_point) * scale; }
    double high() const { return (highest_level - zero_point) * scale; }
    bool operator==(const Grid&) const = default;
  };

  Kind kind = Kind::RoundTrip;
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

  bool has_own_nodes() const { return kind == Kind::RoundTrip || kind == Kind::Fake; }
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
