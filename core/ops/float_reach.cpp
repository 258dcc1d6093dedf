#include "core/ops/float_reach.h"

#include <algorithm>
#include <set>

namespace twinlens {
namespace {

// The layers that a value comes from. Where two values meet, the later in this list holds.
enum class Source : std::uint8_t { NoLayer, FloatLayers, OtherLayers };

bool passes_values_on(const Node& node) {
  return keeps_values(node) || node.info.metatype == Metatype::Activation ||
         node.info.canonical == "aten::add";
}

}  // namespace

std::optional<double> fixed_range_low(const Node& node) {
  const std::string& name = node.info.canonical;
  if (name == "aten::tanh") return -1;
  if (name == "aten::sigmoid" || name == "aten::hardsigmoid" || name == "aten::softmax") return 0;
  return std::nullopt;
}

std::vector<NodeId> fixed_range_readers(const Graph& graph, const Readers& readers, NodeId kernel) {
  if (!is_static_kernel(graph.nodes[kernel])) return {};
  std::vector<NodeId> found;
  for (std::set<NodeId> open{kernel}; !open.empty();) {
    const NodeId id = open.extract(open.begin()).value();
    const Node& node = graph.nodes[id];
    if (node.role != Role::Operator) continue;
    if (fixed_range_low(node)) {
      found.push_back(id);
    } else if (id == kernel || (keeps_values(node) && !is_static_kernel(node))) {
      for (const ValueId result : node.results) {
        open.insert(readers[result].begin(), readers[result].end());
      }
    }
  }
  return found;
}

std::vector<std::size_t> quantizers_left_out(const PreparedModel& model, const Readers& readers,
                                             const std::function<bool(NodeId)>& is_float,
                                             const std::function<bool(NodeId)>& is_layer) {
  const Graph& graph = model.graph();
  std::vector<Source> of_node(graph.nodes.size(), Source::NoLayer);
  const auto source_of = [&](ValueId id) {
    return graph.values[id].is_constant || graph.values[id].is_stored()
               ? Source::NoLayer
               : of_node[graph.values[id].producer];
  };
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (node.role == Role::Operator && is_float(id)) {
      of_node[id] = Source::FloatLayers;
    } else if (node.role == Role::Operator && (is_layer(id) || !passes_values_on(node))) {
      of_node[id] = Source::OtherLayers;
    } else if (node.role == Role::Operator || node.role == Role::Quantizer) {
      for (const ValueId operand : node.operands()) {
        of_node[id] = std::max(of_node[id], source_of(operand));
      }
    }
  }
  const auto needs_no_rounding = [&](ValueId output) {
    return std::ranges::all_of(
        readers[output], [&](NodeId reader) { return of_node[reader] != Source::OtherLayers; });
  };
  std::vector<std::size_t> left_out;
  for (std::size_t at = 0; at < model.quantizers.size(); ++at) {
    const Quantizer& quantizer = model.quantizers[at];
    if (quantizer.kind == QuantizerKind::QuantizeDequantize && !quantizer.is_dynamic &&
        source_of(quantizer.input) == Source::FloatLayers &&
        std::ranges::all_of(quantizer.outputs, needs_no_rounding)) {
      left_out.push_back(at);
    }
  }
  return left_out;
}

}  // namespace twinlens
