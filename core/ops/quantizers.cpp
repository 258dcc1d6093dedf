#include "core/ops/quantizers.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

namespace twinlens {
namespace {

using Kind = QuantizerKind;

// The first argument whose name contains `word`. Kernels call their scale "output_scale",
// "Y_scale_i" and so on.
const Argument* argument_containing(const Node& node, std::string_view word) {
  const auto found = std::ranges::find_if(node.arguments, [&](const NamedArgument& named) {
    return named.name.find(word) != std::string::npos && !named.name.starts_with("scale_") &&
           !named.name.ends_with("_dtype");
  });
  return found == node.arguments.end() ? nullptr : &found->argument;
}

std::optional<std::pair<double, double>> limits_of(DType dtype) {
  if (dtype == DType::UInt8 || dtype == DType::QUInt8) return {{0, 255}};
  if (dtype == DType::Int8 || dtype == DType::QInt8) return {{-128, 127}};
  return std::nullopt;
}

Granularity granularity_of(const Graph& graph, const Node& node) {
  const auto name_contains = [&](const char* word) {
    return node.op.find(word) != std::string::npos;
  };
  if (name_contains("_group")) return Granularity::Group;
  if (name_contains("per_channel")) return Granularity::Channel;
  if (name_contains("per_token")) return Granularity::Token;
  const Argument* scale = argument_containing(node, "scale");
  if (scale == nullptr || scale->value() == none) return Granularity::Tensor;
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
  explicit QuantizerFinder(Graph& graph) : graph_(graph), readers_(find_readers(graph)) {}

  std::optional<Quantizer> starting_at(NodeId id) {
    Node& node = graph_.nodes[id];
    const Trait trait = node.info.trait;
    const std::vector<ValueId> operands = node.operands();
    if (node.role != Role::Operator || operands.empty()) return std::nullopt;
    if (trait == Trait::Unwraps) node.role = Role::Quantizer;
    if (is_static_kernel(node) && argument_containing(node, "zero_point") != nullptr) {
      return Quantizer{Kind::Kernel, {id}, id, none, node.results, DType::QUInt8};
    }
    if (node.op.ends_with("_dynamic") ? node.op.starts_with("quantized::")
                                      : node.op.starts_with("aten::quantized_")) {
      return Quantizer{Kind::Kernel, {id}, id, none, {}, DType::QUInt8, true};
    }
    if ((trait != Trait::Quantizes && trait != Trait::FakeQuantizes) || node.results.size() != 1) {
      return std::nullopt;
    }

    Quantizer quantizer{Kind::Fake, {id}, id, operands[0], node.results};
    quantizer.is_dynamic =
        node.op.ends_with("_dynamic") || node.op.find("moving_avg") != std::string::npos;
    if (trait == Trait::Quantizes) add_dequantizes(quantizer, node.results[0]);
    for (std::size_t at = 1; at < operands.size(); ++at) add_parameter(quantizer, operands[at]);
    std::ranges::sort(quantizer.nodes);
    for (const NodeId member : quantizer.nodes) {
      if (quantizer.has_own_nodes()) graph_.nodes[member].role = Role::Quantizer;
    }
    return quantizer;
  }

 private:
  // Adds the dequantize nodes that read the levels. If another operator reads the levels, or the
  // model returns them, the rounding cannot be skipped, and the quantizer counts as a kernel's.
  void add_dequantizes(Quantizer& quantizer, ValueId levels) const {
    quantizer.dtype = dtype_of(graph_.values[levels]);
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
  Readers readers_;
};

// Whether the node's results stay on the grid of its operands, or near enough to be grouped.
bool keeps_values(const Node& node) {
  const Metatype type = node.info.metatype;
  return node.info.only_moves_data() || type == Metatype::Pooling ||
         type == Metatype::Concatenation || type == Metatype::Indexing ||
         node.info.trait == Trait::Unwraps || node.info.canonical == "aten::relu" ||
         node.info.canonical == "aten::hardtanh";
}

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
  if (lowest && highest) limits = {*lowest, *highest};
  if (limits) quantizer.levels = limits->second - limits->first + 1;
  quantizer.granularity = granularity_of(graph, node);
  const auto scale = number("scale");
  const auto zero_point = number("zero_point");
  if (!quantizer.is_dynamic && limits && scale && zero_point && *scale > 0 &&
      std::isfinite(*scale * (*zero_point + quantizer.levels))) {
    quantizer.grid = {*scale, *zero_point, limits->first, limits->second};
  }
}

std::vector<Quantizer> find_quantizers(Graph& graph, const NumberOf& number_of) {
  QuantizerFinder finder(graph);
  std::vector<Quantizer> quantizers;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    if (auto quantizer = finder.starting_at(id)) {
      read_parameters(graph, number_of, quantizers.emplace_back(std::move(*quantizer)));
    }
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
    if (quantizers[at].grid && quantizers[at].kind != Kind::Weight) {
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

}  // namespace twinlens
