#include "core/prepare/encodings.h"

#include <algorithm>
#include <unordered_set>
#include "core/ops/arguments.h"
#include "core/ops/weight_scale.h"

namespace twinlens {
namespace {

// The stored tensors that a weight is decoded from, and what the decoding does to them.
struct Decoding {
  std::vector<ValueId> stored;  // The largest first.
  bool only_moves_data = true;  // The decoding only casts and reshapes.
  NodeId rounding_node = none;  // The decoding's last quantize or dequantize node, if any.

  Decoding(const Graph& graph, ValueId weight) {
    std::unordered_set<ValueId> seen;
    for (std::vector<ValueId> open{weight}; !open.empty();) {
      const ValueId id = open.back();
      open.pop_back();
      if (!seen.insert(id).second) continue;
      if (graph.values[id].is_stored()) {
        stored.push_back(id);
        continue;
      }
      const Node& node = graph.nodes[graph.values[id].producer];
      only_moves_data &= node.info.only_moves_data();
      if (rounding_node == none && node.info.metatype == Metatype::Quantize) {
        rounding_node = graph.values[id].producer;
      }
      for (const ValueId operand : node.operands()) open.push_back(operand);
    }
    std::ranges::stable_sort(stored, std::greater(),
                             [&](ValueId id) { return element_count(graph.values[id]); });
  }
};

class EncodingFinder {
 public:
  EncodingFinder(PreparedModel& prepared, Interpreter& interpreter)
      : prepared_(prepared),
        graph_(prepared.graph()),
        readers_(find_readers(graph_)),
        interpreter_(interpreter) {
    for (const auto& [id, tensor] : prepared.model.state) {
      by_name_.emplace(graph_.values[id].stored_name, id);
    }
  }

  void add(NodeId layer, const WeightOperand& weight) {
    const Decoding decoding(graph_, weight.value);
    if (decoding.stored.empty()) return;
    const Value& levels = graph_.values[decoding.stored[0]];
    Encoding& encoding = prepared_.encodings[layer] = {decoding.stored[0]};
    const DType dtype = dtype_of(levels);
    if (!holds_levels(dtype) && decoding.rounding_node == none) return;
    encoding.takes_raw_levels = decoding.only_moves_data;
    if (encoding.takes_raw_levels) {
      encoding.scale = sibling(levels, "scale");
      if (encoding.scale == none) {
        encoding.scale = find_weight_scale(graph_, readers_, layer, weight);
      }
      encoding.zero_point = sibling(levels, "zero_point");
    }

    Quantizer quantizer{.kind = QuantizerKind::Weight,
                        .nodes = {layer},
                        .rounding_node = decoding.rounding_node,
                        .dtype = holds_levels(dtype) ? dtype : DType::Unknown};
    if (decoding.rounding_node != none) {
      read_parameters(
          graph_, [&](const Argument& argument) { return interpreter_.number(argument); },
          quantizer);
    }
    quantizer.rounding_node = layer;
    quantizer.outputs = {weight.value};
    quantizer.granularity = granularity_of(
        decoding, encoding, shape_of(graph_.values[weight.value])[weight.channel_axis].size);
    prepared_.quantizers.push_back(std::move(quantizer));
  }

 private:
  // torchao stores the levels, the scale and the zero point as attributes of one tensor subclass.
  ValueId sibling(const Value& levels, const char* attribute) const {
    const auto found =
        by_name_.find(levels.stored_name.substr(0, levels.stored_name.rfind('.') + 1) + attribute);
    return found == by_name_.end() ? none : found->second;
  }

  // Also sets the scale of `encoding`, where the decoding reads one.
  Granularity granularity_of(const Decoding& decoding, Encoding& encoding, std::int64_t channels) {
    const at::Tensor levels = interpreter_.tensor(encoding.levels);
    if (levels.defined() && levels.is_quantized()) {
      return levels.qscheme() == at::kPerTensorAffine ? Granularity::Tensor : Granularity::Channel;
    }
    if (encoding.takes_raw_levels && encoding.scale == none) return Granularity::Unknown;
    ValueId& scale = encoding.scale;
    for (std::size_t at = 1; at < decoding.stored.size() && scale == none; ++at) {
      if (is_floating(dtype_of(graph_.values[decoding.stored[at]]))) scale = decoding.stored[at];
    }
    const std::int64_t scales = scale == none ? 1 : element_count(graph_.values[scale]);
    if (scales == 1) return Granularity::Tensor;
    return scales <= channels ? Granularity::Channel : Granularity::Group;
  }

  PreparedModel& prepared_;
  const Graph& graph_;
  Readers readers_;
  Interpreter& interpreter_;
  std::unordered_map<std::string, ValueId> by_name_;
};

}  // namespace

void find_encodings(PreparedModel& prepared, Interpreter& interpreter) {
  EncodingFinder finder(prepared, interpreter);
  const Graph& graph = prepared.graph();
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    if (graph.nodes[id].role != Role::Operator) continue;
    if (const auto weight = main_weight(graph, graph.nodes[id])) finder.add(id, *weight);
  }
}

}  // namespace twinlens
