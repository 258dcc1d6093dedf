#include "core/analysis/onnx_exclusion.h"

#include <algorithm>
#include <map>

#include "core/graph/onnx_call.h"

namespace twinlens {
namespace {

// Adds the operators that read the value, directly or through a DequantizeLinear.
void add_operators_reading(const Graph& graph, const Readers& readers, ValueId value,
                           std::vector<NodeId>& operators) {
  for (const NodeId id : readers[value]) {
    const Node& node = graph.nodes[id];
    if (node.role == Role::Operator) operators.push_back(id);
    if (node.role == Role::Quantizer && node.info.trait == Trait::Unwraps) {
      add_operators_reading(graph, readers, node.results[0], operators);
    }
  }
}

}  // namespace

OnnxExclusion::OnnxExclusion(const PreparedModel& candidate, const Matching& matching,
                             const std::vector<std::size_t>& owner)
    : model_(&candidate), matching_(&matching), owner_(&owner) {
  const Graph& graph = candidate.graph();
  const Readers readers = find_readers(graph);
  for (std::size_t at = 0; at < candidate.quantizers.size(); ++at) {
    const Quantizer& quantizer = candidate.quantizers[at];
    if (is_stored(quantizer.kind) || quantizer.is_dynamic || quantizer.outputs.empty()) continue;
    Edge edge{at, quantizer.input == none ? quantizer.rounding_node
                                          : graph.values[quantizer.input].producer};
    for (const ValueId output : quantizer.outputs) {
      add_operators_reading(graph, readers, output, edge.readers);
    }
    if (edge.producer != none) edges_.push_back(std::move(edge));
  }
  find_quantized_operators();
}

// The file does not say which types of operators were quantized. One that was not can still lie
// between two quantizers, so a type counts only if all its nodes do.
void OnnxExclusion::find_quantized_operators() {
  const Graph& graph = model_->graph();
  std::vector<bool> gives_rounded(graph.nodes.size());
  std::vector<bool> takes_rounded(graph.nodes.size());
  for (const Edge& edge : edges_) {
    gives_rounded[edge.producer] = true;
    for (const NodeId reader : edge.readers) takes_rounded[reader] = true;
  }
  std::set<std::string_view> unquantized;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (node.role == Role::Operator && !node.results.empty() &&
        is_floating(dtype_of(graph.values[node.results[0]])) &&
        !graph.values[node.results[0]].is_constant && (!gives_rounded[id] || !takes_rounded[id])) {
      unquantized.insert(node.op);
    }
  }
  for (const Node& node : graph.nodes) {
    is_quantized_.push_back(node.role == Role::Operator &&
                            (has_float_form(node) || !unquantized.contains(node.op)));
  }
  for (const Quantizer& quantizer : model_->quantizers) {
    if (is_stored(quantizer.kind)) is_quantized_[quantizer.rounding_node] = true;
  }
}

bool OnnxExclusion::may_join(std::size_t pair) const {
  if (pair == none) return false;
  const SubgraphPair& own = matching_->pairs[pair];
  using enum Metatype;
  return own.entries && !own.results.empty() && own.joined_layers[Candidate].empty() &&
         own.slices[Reference].empty() &&
         std::ranges::count(std::array{Input, Control, Convolution, Linear, Embedding, Recurrent},
                            own.metatype) == 0;
}

std::set<std::size_t> OnnxExclusion::with_neighbours(const std::set<std::size_t>& pairs) const {
  const std::vector<std::size_t>& owner = *owner_;
  std::set<std::size_t> excluded = pairs;
  for (const Edge& edge : edges_) {
    std::vector<NodeId> around = edge.readers;
    around.push_back(edge.producer);
    if (std::ranges::none_of(around, [&](NodeId id) { return pairs.contains(owner[id]); })) {
      continue;
    }
    for (const NodeId id : around) {
      if (may_join(owner[id])) excluded.insert(owner[id]);
    }
  }
  // An operator that only moves values shares its input's quantizer, and goes where that goes.
  for (const Edge& edge : edges_) {
    if (!excluded.contains(owner[edge.producer])) continue;
    for (const NodeId id : edge.readers) {
      const Node& node = model_->graph().nodes[id];
      if (may_join(owner[id]) && keeps_values(node) &&
          node.info.metatype != Metatype::Concatenation) {
        excluded.insert(owner[id]);
      }
    }
  }
  return excluded;
}

std::vector<std::size_t> OnnxExclusion::quantizers_left_out(
    const std::set<std::size_t>& excluded) const {
  const auto is_excluded = [&](NodeId id) { return excluded.contains((*owner_)[id]); };
  const auto needs_rounding = [&](NodeId id) { return is_quantized_[id] && !is_excluded(id); };
  std::vector<std::size_t> left_out;
  for (const Edge& edge : edges_) {
    if ((is_excluded(edge.producer) || std::ranges::any_of(edge.readers, is_excluded)) &&
        !needs_rounding(edge.producer) && std::ranges::none_of(edge.readers, needs_rounding)) {
      left_out.push_back(edge.quantizer);
    }
  }
  return left_out;
}

}  // namespace twinlens
