#include "core/ops/float_reach.h"

#include <algorithm>

namespace twinlens {
namespace {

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

FloatReach::FloatReach(const PreparedModel& model, const std::function<bool(NodeId)>& is_float,
                       const std::function<bool(NodeId)>& is_layer)
    : model_(&model), sources_(model.graph().nodes.size(), Source::NoLayer) {
  const Graph& graph = model.graph();
  const bool has_kernels = std::ranges::any_of(graph.nodes, is_static_kernel);
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    const bool is_operator = node.role == Role::Operator;
    if (is_operator && is_float(id)) {
      sources_[id] = Source::FloatLayers;
    } else if (is_operator && (is_layer(id) || !passes_values_on(node))) {
      sources_[id] = Source::OtherLayers;
    } else if (is_operator || node.role == Role::Quantizer) {
      for (const ValueId operand : node.operands()) {
        sources_[id] = std::max(sources_[id], source_of(operand));
      }
      if (has_kernels && is_operator && sources_[id] == Source::FloatLayers) {
        followers_.push_back(id);
      }
    }
  }
}

FloatReach::Source FloatReach::source_of(ValueId id) const {
  const Value& value = model_->graph().values[id];
  return value.is_constant || value.is_stored() ? Source::NoLayer : sources_[value.producer];
}

std::vector<std::size_t> FloatReach::quantizers_left_out(const Readers& readers) const {
  const auto needs_no_rounding = [&](ValueId output) {
    return std::ranges::all_of(
        readers[output], [&](NodeId reader) { return sources_[reader] != Source::OtherLayers; });
  };
  std::vector<std::size_t> left_out;
  for (std::size_t at = 0; at < model_->quantizers.size(); ++at) {
    const Quantizer& quantizer = model_->quantizers[at];
    if (quantizer.kind == QuantizerKind::QuantizeDequantize && !quantizer.is_dynamic &&
        source_of(quantizer.input) == Source::FloatLayers &&
        std::ranges::all_of(quantizer.outputs, needs_no_rounding)) {
      left_out.push_back(at);
    }
  }
  return left_out;
}

}  // namespace twinlens
