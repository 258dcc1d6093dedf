#include "core/ops/quantizers.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include "core/graph/onnx_call.h"
#include "core/ops/arguments.h"
#include "core/ops/spelled_quantizer.h"

namespace twinlens {
namespace {

using Kind = QuantizerKind;

// The first argument whose name contains `word`. Kernels call their scale "output_scale",
// "Y_scale_i" and so on.
const Argument* argument_containing(const Node& node, std::string_view word) {
  if (const Argument* own = node.onnx ? node.argument("output_" + std::string(word)) : nullptr) {
    return own;
  }
  const auto found = std::ranges::find_if(node.arguments, [&](const NamedArgument& named) {
    return named.name.find(word) != std::string::npos && !named.name.starts_with("scale_") &&
           !named.name.ends_with("_dtype");
  });
  return found == node.arguments.end() ? nullptr : &found->argument;
}

std::optional<std::pair<double, double>> limits_of(DType dtype) {
  if (dtype == DType::UInt8 || dtype == DType::QUInt8) return {{0, 255}};
  if (dtype == DType::Int8 || dtype == DType::QInt8) return {{-128, 127}};
  if (dtype == DType::UInt16) return {{0, 0x1p16 - 1}};
  if (dtype == DType::Int16) return {{-0x1p15, 0x1p15 - 1}};
  if (dtype == DType::Int32) return {{-0x1p31, 0x1p31 - 1}};
  return std::nullopt;
}

// ONNX has one scale, one for each index of an axis, or one for each block along it.
Granularity onnx_granularity(const Graph& graph, const Node& node) {
  const Argument* block_size = node.argument("block_size");
  if (block_size != nullptr && block_size->number() > 0) return Granularity::Group;
  const Argument* scale = argument_containing(node, "scale");
  const ValueId id = scale != nullptr ? scale->value() : none;
  const std::int64_t shared = node.op == "twinlens::dequantize_gates" ? 2 : 1;
  return id == none || element_count(graph.values[id]) <= shared ? Granularity::Tensor
                                                                 : Granularity::Channel;
}

Granularity granularity_of(const Graph& graph, const Node& node) {
  if (node.onnx || node.op.starts_with("twinlens::")) return onnx_granularity(graph, node);
  const auto name_contains = [&](const char* word) {
    return node.op.find(word) != std::string::npos;
  };
  if (name_contains("_group")) return Granularity::Group;
  if (name_contains("per_channel") || is_set(node, "per_row_fake_quant")) {
    return Granularity::Channel;
  }
  if (name_contains("per_token")) return Granularity::Token;
  const Argument* scale = argument_containing(node, "scale");
  if (has_observer(node) || scale == nullptr || scale->value() == none) return Granularity::Tensor;
  const Shape& scales = shape_of(graph.values[scale->value()]);
  if (std::ranges::all_of(scales, [](const Dim& dim) { return dim.size == 1; })) {
    return Granularity::Tensor;
  }
  const Shape& shape = shape_of(graph.values[node.operands().at(0)]);
  return scales.size() < shape.size() || scales.back().size == 1 ? Granularity::Token
                                                                 : Granularity::Group;
}

class QuantizerFinder {
 public:
  QuantizerFinder(Graph& graph, const Readers& readers, const NumberOf& number_of)
      : graph_(graph), readers_(readers), number_of_(number_of) {}

  // The quantizer whose rounding is done by this node, if any.
  std::optional<Quantizer> rounding_at(NodeId id) {
    if (graph_.nodes[id].role != Role::Operator) return std::nullopt;
    if (auto spelled = spelled_quantizer_at(graph_, readers_, number_of_, id)) {
      if (spelled->quantizer.has_own_nodes()) set_aside(*spelled);
      return std::move(spelled->quantizer);
    }
    if (const Node& node = graph_.nodes[id]; node.onnx && node.onnx->rounds_input) {
      return Quantizer{Kind::Kernel, {id},         id,   none,
                       {},           DType::UInt8, true, Granularity::Tensor,
                       std::nullopt, std::nullopt, 256};
    }
    std::optional<Quantizer> quantizer = named_at(id);
    if (quantizer) read_parameters(graph_, number_of_, *quantizer);
    return quantizer;
  }

 private:
  // The quantizer that one of PyTorch's quantization operators starts.
  std::optional<Quantizer> named_at(NodeId id) {
    Node& node = graph_.nodes[id];
    const Trait trait = node.info.trait;
    const std::vector<ValueId> operands = node.operands();
    if (operands.empty()) return std::nullopt;
    if (trait == Trait::Unwraps || is_switched_off(node, number_of_)) {
      node.role = Role::Quantizer;
      return std::nullopt;
    }
    if (is_static_kernel(node) && argument_containing(node, "zero_point") != nullptr) {
      return Quantizer{Kind::Kernel, {id}, id, none, node.results, DType::QUInt8};
    }
    if (node.onnx && node.onnx->result == OnnxCall::Result::Levels &&
        node.operand("output_scale") != none) {
      return Quantizer{Kind::Kernel, {id}, id, none, node.results};
    }
    if (node.op.ends_with("_dynamic") ? node.op.starts_with("quantized::")
                                      : node.op.starts_with("aten::quantized_")) {
      return Quantizer{Kind::Kernel, {id}, id, none, {}, DType::QUInt8, true};
    }
    if ((trait != Trait::Quantizes && trait != Trait::FakeQuantizes) || node.results.empty()) {
      return std::nullopt;
    }

    Quantizer quantizer{Kind::Fake, {id}, id, operands[0], {node.results[0]}};
    quantizer.input_reader = id;
    quantizer.is_dynamic = node.op.ends_with("_dynamic") ||
                           (node.onnx && node.onnx->result == OnnxCall::Result::DynamicLevels) ||
                           (has_observer(node) && number_of_(*node.argument("observer_on")) != 0.0);
    if (trait == Trait::Quantizes) add_dequantizes(quantizer, node.results[0]);
    for (std::size_t at = 1; at < operands.size(); ++at) add_parameter(quantizer, operands[at]);
    std::ranges::sort(quantizer.nodes);
    for (const NodeId member : quantizer.nodes) {
      if (quantizer.has_own_nodes()) graph_.nodes[member].role = Role::Quantizer;
    }
    return quantizer;
  }

  // Gives the nodes their role. Whoever looks through a quantizer's node follows its first operand,
  // so the tensor is put first.
  void set_aside(SpelledQuantizer& spelled) {
    for (const NodeId id : spelled.reversed) {
      std::vector<NamedArgument>& arguments = graph_.nodes[id].arguments;
      std::swap(arguments[0].argument, arguments[1].argument);
    }
    Quantizer& quantizer = spelled.quantizer;
    for (const NodeId id : quantizer.nodes) {
      Node& node = graph_.nodes[id];
      node.role = node.operands().empty() ? Role::WeightDecoding : Role::Quantizer;
      for (const ValueId result : node.results) {
        if (result != quantizer.outputs[0]) drop_assertions(result);
      }
    }
    std::erase_if(quantizer.nodes,
                  [&](NodeId id) { return graph_.nodes[id].role != Role::Quantizer; });
  }

  // Each cast asserts its operand's type, which does not hold once the quantizer is bypassed.
  void drop_assertions(ValueId value) {
    for (const NodeId reader : readers_[value]) {
      Node& node = graph_.nodes[reader];
      if (node.op == "aten::_assert_tensor_metadata") node.role = Role::Dead;
    }
  }

  // Adds the dequantize nodes that read the levels. If another operator reads the levels, or the
  // model returns them, the rounding cannot be skipped, and the quantizer counts as a kernel's.
  void add_dequantizes(Quantizer& quantizer, ValueId levels) const {
    quantizer.dtype = dtype_of(graph_.values[levels]);
    quantizer.rounded = levels;
    quantizer.outputs.clear();
    bool used_raw = std::ranges::count(graph_.outputs, levels) > 0;
    for (const NodeId reader : readers_[levels]) {
      const Node& node = graph_.nodes[reader];
      if (node.role != Role::Operator) continue;
      used_raw |= node.info.trait != Trait::Dequantizes || node.results.size() != 1;
      if (used_raw) break;
      quantizer.nodes.push_back(reader);
      quantizer.outputs.push_back(node.results[0]);
    }
    quantizer.kind =
        used_raw || quantizer.outputs.empty() ? Kind::Kernel : Kind::QuantizeDequantize;
    if (quantizer.kind == Kind::QuantizeDequantize) return;
    quantizer.nodes.resize(1);
    quantizer.outputs.clear();
  }

  // A scale or zero point that is computed from the sample makes the quantizer dynamic.
  void add_parameter(Quantizer& quantizer, ValueId parameter) const {
    const Value& value = graph_.values[parameter];
    if (value.is_constant || value.is_stored()) return;
    quantizer.is_dynamic = true;
    const Node& producer = graph_.nodes[value.producer];
    if (producer.info.trait == Trait::ChoosesScale && producer.role == Role::Operator &&
        std::ranges::count(quantizer.nodes, value.producer) == 0) {
      quantizer.nodes.push_back(value.producer);
    }
  }

  Graph& graph_;
  const Readers& readers_;
  const NumberOf& number_of_;
};

// The quantizers that have rounded the node's operands, if the node passes those values on.
std::vector<std::size_t> inherited_quantizers(
    const Node& node, const std::vector<std::vector<std::size_t>>& rounded_by) {
  if (node.role != Role::Quantizer && !keeps_values(node)) return {};
  std::set<std::size_t> quantizers;
  for (const ValueId operand : node.operands()) {
    quantizers.insert(rounded_by[operand].begin(), rounded_by[operand].end());
  }
  return {quantizers.begin(), quantizers.end()};
}

}  // namespace

bool is_static_kernel(const Node& node) {
  return node.op.starts_with("quantized::") && node.op.find("dynamic") == std::string::npos &&
         node.info.metatype != Metatype::Embedding;
}

bool has_observer(const Node& node) {
  return node.info.trait == Trait::FakeQuantizes && node.argument("observer_on") != nullptr;
}

bool is_switched_off(const Node& node, const NumberOf& number_of) {
  const Argument* flag = argument_containing(node, "fake_quant_");
  return node.info.trait == Trait::FakeQuantizes && flag != nullptr && number_of(*flag) == 0.0;
}

void read_parameters(const Graph& graph, const NumberOf& number_of, Quantizer& quantizer) {
  const Node& node = graph.nodes[quantizer.rounding_node];
  const auto number = [&](std::string_view word) {
    const Argument* argument = argument_containing(node, word);
    return argument != nullptr ? number_of(*argument) : std::nullopt;
  };
  if (const Argument* type = node.argument("dtype");
      quantizer.dtype == DType::Unknown && type != nullptr && type->get<DType>() != nullptr) {
    quantizer.dtype = *type->get<DType>();
  }
  auto limits = limits_of(quantizer.dtype);
  const auto lowest = number("quant_min");
  const auto highest = number("quant_max");
  // The values of a float type are not evenly spaced, so its limits make no grid.
  if (lowest && highest && !is_floating(quantizer.dtype)) limits = {*lowest, *highest};
  quantizer.limits = limits;
  if (limits) quantizer.levels = limits->second - limits->first + 1;
  quantizer.granularity = granularity_of(graph, node);
  const auto operand = [&](std::string_view word) {
    const Argument* argument = argument_containing(node, word);
    return Quantizer::Operand{argument != nullptr ? argument->value() : none,
                              quantizer.rounding_node};
  };
  quantizer.scale = operand("scale");
  quantizer.zero_point = operand("zero_point");
  const auto scale = number("scale");
  const bool is_symmetric =
      quantizer.zero_point.value == none && (node.onnx || node.op == "twinlens::dequantize_axis");
  const auto zero_point = is_symmetric ? 0.0 : number("zero_point");
  if (!quantizer.is_dynamic && limits && scale && zero_point && *scale > 0 &&
      std::isfinite(*scale * (*zero_point + quantizer.levels))) {
    quantizer.grid = {*scale, *zero_point, limits->first, limits->second};
  }
}

std::vector<Quantizer> find_quantizers(Graph& graph, const Readers& readers,
                                       const NumberOf& number_of) {
  QuantizerFinder finder(graph, readers, number_of);
  std::vector<Quantizer> quantizers;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    if (auto quantizer = finder.rounding_at(id)) quantizers.push_back(std::move(*quantizer));
  }
  return quantizers;
}

void group_quantizers(const Graph& graph, std::vector<Quantizer>& quantizers) {
  std::vector<std::size_t> first(quantizers.size());
  std::iota(first.begin(), first.end(), 0);
  const auto first_of = [&](std::size_t at) {
    while (first[at] != at) at = first[at];
    return at;
  };
  std::vector<std::size_t> rounding(graph.nodes.size(), none);
  for (std::size_t at = 0; at < quantizers.size(); ++at) {
    if (quantizers[at].grid && !is_stored(quantizers[at].kind)) {
      rounding[quantizers[at].rounding_node] = at;
    }
  }
  // For each value, the quantizers that have rounded it, or that round it for another reader.
  std::vector<std::vector<std::size_t>> rounded_by(graph.values.size());
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    const std::size_t own = rounding[id];
    std::vector<std::size_t> earlier = inherited_quantizers(node, rounded_by);
    for (const std::size_t other :
         own == none ? std::vector<std::size_t>() : std::exchange(earlier, {own})) {
      const std::size_t a = first_of(own);
      const std::size_t b = first_of(other);
      if (quantizers[own].grid == quantizers[other].grid) first[std::max(a, b)] = std::min(a, b);
    }
    if (own != none && quantizers[own].input != none) {
      rounded_by[quantizers[own].input].push_back(own);
    }
    for (const ValueId result : node.results) rounded_by[result] = earlier;
  }
  for (std::size_t at = 0; at < quantizers.size(); ++at) quantizers[at].group = first_of(at);
}

bool keeps_values(const Node& node) {
  const Metatype type = node.info.metatype;
  return node.info.only_moves_data() || type == Metatype::Pooling ||
         type == Metatype::Concatenation || type == Metatype::Indexing ||
         node.info.trait == Trait::Unwraps || node.info.canonical == "aten::relu" ||
         node.info.canonical == "aten::hardtanh";
}

}  // namespace twinlens
