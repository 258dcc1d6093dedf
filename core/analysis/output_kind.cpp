#include "core/analysis/output_kind.h"

namespace twinlens {
namespace {

// The first operand of the node that produces the value, or `none`.
ValueId operand_behind(const Graph& graph, ValueId value) {
  const NodeId producer = graph.values[value].producer;
  const std::vector<ValueId> operands =
      producer == none ? std::vector<ValueId>() : graph.nodes[producer].operands();
  return operands.empty() ? none : operands[0];
}

// TorchScript declares no types, but these layers give nothing but floats.
bool gives_floats(Metatype metatype) {
  return metatype == Metatype::Convolution || metatype == Metatype::Linear ||
         metatype == Metatype::Normalisation || metatype == Metatype::Resampling;
}

}  // namespace

bool is_logits(const Graph& graph, ValueId value) {
  for (NodeId id = graph.values[value].producer; id != none;
       id = graph.values[graph.nodes[id].operands()[0]].producer) {
    const Node& node = graph.nodes[id];
    if (node.info.metatype == Metatype::Linear) return node.info.fused.empty();
    const bool keeps_last_axis =
        node.info.metatype != Metatype::Reshaping || node.info.canonical == "aten::reshape";
    // ONNX adds a linear layer's bias in a node of its own.
    const bool finishes_layer = node.onnx && node.info.canonical == "aten::add" &&
                                node.operand("other") != none &&
                                graph.values[node.operand("other")].is_constant;
    const bool passes = finishes_layer || (node.info.only_moves_data() && keeps_last_axis) ||
                        node.role == Role::Quantizer || node.info.canonical == "aten::log_softmax";
    if (!passes || node.operands().empty()) break;
  }
  return false;
}

bool is_probability(const Graph& graph, ValueId value) {
  for (ValueId id = value; id != none && graph.values[id].producer != none;
       id = operand_behind(graph, id)) {
    const Node& node = graph.nodes[graph.values[id].producer];
    if (!node.info.only_moves_data() && node.role != Role::Quantizer) {
      return node.info.canonical == "aten::softmax" || node.info.canonical == "aten::sigmoid";
    }
  }
  return false;
}

bool is_cast_from_float(const Graph& graph, ValueId value) {
  if (is_floating(dtype_of(graph.values[value]))) return false;
  for (ValueId id = value; id != none; id = operand_behind(graph, id)) {
    const DType dtype = dtype_of(graph.values[id]);
    if (is_floating(dtype)) return true;
    if (dtype == DType::Bool || graph.values[id].producer == none) break;
    const OperatorInfo& info = graph.nodes[graph.values[id].producer].info;
    if (gives_floats(info.metatype)) return true;
    const bool may_be_float = dtype == DType::Unknown && (info.metatype == Metatype::Arithmetic ||
                                                          info.metatype == Metatype::Activation);
    if (!may_be_float && !info.only_moves_data() && info.trait != Trait::Quantizes &&
        info.metatype != Metatype::Concatenation) {
      break;
    }
  }
  return false;
}

ChannelPlace channel_place(const Graph& graph, ValueId value) {
  bool is_reshaped = false;
  for (ValueId id = value; id != none && graph.values[id].producer != none;
       id = operand_behind(graph, id)) {
    const Metatype metatype = graph.nodes[graph.values[id].producer].info.metatype;
    if (metatype == Metatype::Convolution) {
      return is_reshaped ? ChannelPlace::Shorter : ChannelPlace::Second;
    }
    if (metatype == Metatype::Linear || metatype == Metatype::Matmul) break;
    is_reshaped |= metatype == Metatype::Reshaping;
  }
  return ChannelPlace::Last;
}

}  // namespace twinlens
