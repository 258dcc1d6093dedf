#include "core/ops/quantizers.h"

#include <algorithm>

#include "core/ops/registry.h"

namespace twinlens {
namespace {

Trait trait_of(const Node& node) { return describe_operator(node.op).trait; }

std::optional<Quantizer::Grid> grid_of(const Node& node) {
  const auto number = [&](std::string_view name) {
    const Argument* argument = node.argument(name);
    return argument != nullptr ? argument->number() : std::nullopt;
  };
  const auto scale = number("scale");
  const auto zero_point = number("zero_point");
  const auto lowest = number("quant_min");
  const auto highest = number("quant_max");
  if (!scale || !zero_point || !lowest || !highest) return std::nullopt;
  return Quantizer::Grid{*scale, *zero_point, *lowest, *highest};
}

class Finder {
 public:
  explicit Finder(Graph& graph) : graph_(graph), readers_(find_readers(graph)) {}

  std::optional<Quantizer> starting_at(NodeId id) {
    const Node& node = graph_.nodes[id];
    const Trait trait = trait_of(node);
    const std::vector<ValueId> operands = node.operands();
    if ((trait != Trait::Quantizes && trait != Trait::FakeQuantizes) ||
        node.role != Role::Operator || operands.empty() || node.results.size() != 1) {
      return std::nullopt;
    }
    Quantizer quantizer{.nodes = {id}, .input = operands[0], .grid = grid_of(node)};
    if (trait == Trait::FakeQuantizes) {
      quantizer.outputs = node.results;
    } else if (!add_dequantizes(quantizer, node.results[0])) {
      return std::nullopt;
    }
    for (std::size_t at = 1; at < operands.size(); ++at) add_parameter(quantizer, operands[at]);
    std::ranges::sort(quantizer.nodes);
    for (const NodeId member : quantizer.nodes) graph_.nodes[member].role = Role::Quantizer;
    return quantizer;
  }

 private:
  // Levels that are used as they are, or returned, make no quantizer: those are plain operators.
  bool add_dequantizes(Quantizer& quantizer, ValueId levels) const {
    for (const NodeId reader : readers_[levels]) {
      const Node& node = graph_.nodes[reader];
      if (node.role != Role::Operator) continue;
      if (trait_of(node) != Trait::Dequantizes || node.results.size() != 1) return false;
      quantizer.nodes.push_back(reader);
      quantizer.outputs.push_back(node.results[0]);
    }
    if (const auto& type = graph_.values[levels].type) quantizer.dtype = type->dtype;
    return !quantizer.outputs.empty() && std::ranges::count(graph_.outputs, levels) == 0;
  }

  void add_parameter(Quantizer& quantizer, ValueId parameter) const {
    const Value& value = graph_.values[parameter];
    if (value.is_constant || value.is_stored()) return;
    quantizer.is_dynamic = true;
    const Node& producer = graph_.nodes[value.producer];
    if (trait_of(producer) == Trait::ChoosesScale && producer.role == Role::Operator &&
        std::ranges::count(quantizer.nodes, value.producer) == 0) {
      quantizer.nodes.push_back(value.producer);
    }
  }

  Graph& graph_;
  Readers readers_;
};

}  // namespace

std::vector<Quantizer> find_quantizers(Graph& graph) {
  Finder finder(graph);
  std::vector<Quantizer> quantizers;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    if (auto quantizer = finder.starting_at(id)) quantizers.push_back(std::move(*quantizer));
  }
  return quantizers;
}

}  // namespace twinlens
