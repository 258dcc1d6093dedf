#include "core/prepare/encodings.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_set>

#include "core/ops/arguments.h"
#include "core/ops/spelled_quantizer.h"
#include "core/ops/weight_scale.h"
#include "core/runtime/weights.h"

namespace twinlens {
namespace {

// The stored tensors that a weight or a bias is decoded from, and what the decoding does to them.
struct Decoding {
  std::vector<ValueId> stored;  // The largest first.
  std::vector<NodeId> nodes;    // The last first.
  bool only_moves_data = true;  // The decoding only casts and reshapes.
  bool unpacks_bits = false;    // The decoding shifts or masks bits.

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
      const Node& node = graph.nodes[nodes.emplace_back(graph.values[id].producer)];
      only_moves_data &= node.info.only_moves_data();
      unpacks_bits |= node.info.canonical.starts_with("aten::bitwise_");
      for (const ValueId operand : node.operands()) open.push_back(operand);
    }
    std::ranges::sort(nodes, std::greater());
    // A bias has as many scales as levels, so levels win a tie.
    std::ranges::stable_sort(stored, std::greater(), [&](ValueId id) {
      return std::pair(element_count(graph.values[id]), holds_levels(dtype_of(graph.values[id])));
    });
  }
};

class EncodingFinder {
 public:
  EncodingFinder(PreparedModel& prepared, const Readers& readers, Interpreter& interpreter,
                 const NumberOf& number_of)
      : prepared_(prepared),
        graph_(prepared.graph()),
        readers_(readers),
        interpreter_(interpreter),
        number_of_(number_of) {
    for (const auto& [id, tensor] : prepared.model.state) {
      by_name_.emplace(graph_.values[id].stored_name, id);
    }
  }

  void add_weight(NodeId layer, const WeightOperand& weight) {
    const Decoding decoding(graph_, weight.value);
    if (decoding.stored.empty()) return;
    Encoding& encoding = prepared_.encodings[layer] = {decoding.stored[0]};
    std::optional<Quantizer> found = quantizer_in(decoding);
    if (!found) return;
    Quantizer& quantizer = *found;
    encoding.takes_raw_levels = decoding.only_moves_data;
    encoding.scale = quantizer.scale.value;
    if (weight.is_packed) {
      encoding.scale = graph_.nodes[layer].operand("scales");
      const std::int64_t per_byte = packed_levels_per_byte(graph_.nodes[layer]);
      quantizer.levels = std::exp2(8 / per_byte);
      quantizer.granularity = per_byte > 1 ? Granularity::Group : Granularity::Channel;
    } else {
      if (encoding.takes_raw_levels) find_raw_parameters(layer, weight, encoding);
      quantizer.granularity =
          granularity_of(quantizer, decoding, encoding,
                         shape_of(graph_.values[weight.value])[weight.channel_axis].size);
      if (quantizer.levels == 0) quantizer.levels = count_levels(quantizer, decoding, weight.value);
    }
    const bool is_one_to_a_byte =
        !weight.is_packed && !decoding.unpacks_bits &&
        is_byte(dtype_of(graph_.values[encoding.levels])) &&
        element_count(graph_.values[encoding.levels]) >= element_count(graph_.values[weight.value]);
    if (is_one_to_a_byte && quantizer.levels >= 2 && quantizer.levels <= 16) {
      encoding.unpacked_bits = static_cast<int>(std::ceil(std::log2(quantizer.levels)));
    }
    add(std::move(quantizer), QuantizerKind::Weight, layer, weight.value);
  }

  void add_bias(NodeId layer, ValueId bias) {
    const Decoding decoding(graph_, bias);
    if (decoding.stored.empty() || decoding.only_moves_data) return;
    std::optional<Quantizer> quantizer = quantizer_in(decoding);
    if (!quantizer) return;
    if (quantizer->granularity != Granularity::Tensor) {
      quantizer->granularity = Granularity::Channel;
    }
    add(std::move(*quantizer), QuantizerKind::Bias, layer, bias);
  }

 private:
  void add(Quantizer quantizer, QuantizerKind kind, NodeId layer, ValueId decoded) {
    quantizer.kind = kind;
    quantizer.nodes = {layer};
    quantizer.rounding_node = layer;
    quantizer.input = none;
    quantizer.outputs = {decoded};
    prepared_.quantizers.push_back(std::move(quantizer));
  }

  // The decoding's last quantizer or, failing that, what its stored levels say about theirs.
  std::optional<Quantizer> quantizer_in(const Decoding& decoding) const {
    const DType stored = dtype_of(graph_.values[decoding.stored[0]]);
    for (const NodeId id : decoding.nodes) {
      if (auto spelled = spelled_quantizer_at(graph_, readers_, number_of_, id)) {
        return std::move(spelled->quantizer);
      }
      const Node& node = graph_.nodes[id];
      if (node.info.metatype != Metatype::Quantize || node.info.trait == Trait::ChoosesScale ||
          node.operands().empty() || is_switched_off(node, number_of_)) {
        continue;
      }
      Quantizer quantizer{.rounding_node = id};
      if (node.info.trait == Trait::Dequantizes) {
        quantizer.rounded = node.operands()[0];
        quantizer.dtype = dtype_of(graph_.values[quantizer.rounded]);
      } else if (holds_levels(stored)) {
        quantizer.rounded = decoding.stored[0];
        quantizer.dtype = stored;
      }
      read_parameters(graph_, number_of_, quantizer);
      return quantizer;
    }
    if (!holds_levels(stored)) return std::nullopt;
    return Quantizer{.dtype = stored, .rounded = decoding.stored[0]};
  }

  // torchao stores the levels, the scale and the zero point as attributes of one tensor subclass.
  ValueId sibling(const Value& levels, const char* attribute) const {
    const auto found =
        by_name_.find(levels.stored_name.substr(0, levels.stored_name.rfind('.') + 1) + attribute);
    return found == by_name_.end() ? none : found->second;
  }

  void find_raw_parameters(NodeId layer, const WeightOperand& weight, Encoding& encoding) const {
    const Value& levels = graph_.values[encoding.levels];
    encoding.scale = sibling(levels, "scale");
    if (encoding.scale == none) encoding.scale = find_weight_scale(graph_, readers_, layer, weight);
    encoding.zero_point = sibling(levels, "zero_point");
  }

  // Also sets the scale of `encoding`, where only the decoding's stored tensors show one.
  Granularity granularity_of(const Quantizer& quantizer, const Decoding& decoding,
                             Encoding& encoding, std::int64_t channels) {
    const at::Tensor levels = interpreter_.tensor(encoding.levels);
    if (levels.defined() && levels.is_quantized()) {
      return levels.qscheme() == at::kPerTensorAffine ? Granularity::Tensor : Granularity::Channel;
    }
    if (encoding.takes_raw_levels && encoding.scale == none) return Granularity::Unknown;
    if (quantizer.granularity == Granularity::Tensor ||
        quantizer.granularity == Granularity::Channel || prepared_.model.is_onnx) {
      return quantizer.granularity;
    }
    ValueId& scale = encoding.scale;
    for (std::size_t at = 1; at < decoding.stored.size() && scale == none; ++at) {
      if (is_floating(dtype_of(graph_.values[decoding.stored[at]]))) scale = decoding.stored[at];
    }
    const std::int64_t scales = scale == none ? 1 : element_count(graph_.values[scale]);
    if (scales == 1) return Granularity::Tensor;
    return scales <= channels ? Granularity::Channel : Granularity::Group;
  }

  // The number of levels of a weight whose decoding states no limits; 0 if nothing shows it.
  double count_levels(const Quantizer& quantizer, const Decoding& decoding, ValueId weight) {
    const Value& stored = graph_.values[decoding.stored[0]];
    if (is_floating(dtype_of(stored)) || element_count(stored) == 0) return 0;
    if (decoding.unpacks_bits) {
      const std::int64_t per_element = element_count(graph_.values[weight]) / element_count(stored);
      const auto bits = static_cast<std::int64_t>(8 * element_size(dtype_of(stored)));
      return per_element > 1 && bits % per_element == 0 ? std::exp2(bits / per_element) : 0;
    }
    if (dtype_of(stored) == DType::QUInt4x2) return 16;
    if (element_size(dtype_of(stored)) != 1) return 0;
    const bool scales_each_row = quantizer.granularity == Granularity::Channel ||
                                 quantizer.granularity == Granularity::Group;
    return is_byte(dtype_of(stored)) && scales_each_row
               ? levels_spanned(interpreter_.tensor(decoding.stored[0]))
               : 256;
  }

  // A row with scales of its own spans its type's range, so a few rows tell int4 from int8.
  static double levels_spanned(const at::Tensor& levels) {
    constexpr std::int64_t rows = 8;
    if (!levels.defined() || levels.dim() < 2 || levels.layout() != at::kStrided) return 256;
    const at::Tensor some = levels.slice(0, 0, rows);
    const int least = some.min().item().toInt();
    const int most = some.max().item().toInt();
    const auto peak = static_cast<unsigned>(std::max(most, -least - 1));
    const auto bits = std::bit_width(peak) + (levels.scalar_type() == at::kChar ? 1 : 0);
    return least < most && bits >= 2 && bits <= 4 ? std::exp2(bits) : 256;
  }

  PreparedModel& prepared_;
  const Graph& graph_;
  const Readers& readers_;
  Interpreter& interpreter_;
  const NumberOf& number_of_;
  std::unordered_map<std::string, ValueId> by_name_;
};

}  // namespace

void find_encodings(PreparedModel& prepared, const Readers& readers, Interpreter& interpreter,
                    const NumberOf& number_of) {
  EncodingFinder finder(prepared, readers, interpreter, number_of);
  const Graph& graph = prepared.graph();
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (node.role != Role::Operator) continue;
    if (const auto weight = main_weight(graph, node)) finder.add_weight(id, *weight);
    if (const ValueId bias = layer_bias(graph, node); bias != none) finder.add_bias(id, bias);
  }
}

}  // namespace twinlens
