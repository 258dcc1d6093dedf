#include "core/onnx/size_arithmetic.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "core/graph/onnx_call.h"

namespace twinlens::from_onnx {
namespace {

// What a value depends on. Where two meet, the later in this list holds.
enum class Source : std::uint8_t { Constants, Sizes, Sample };

bool takes_sizes(const NamedArgument& named) {
  constexpr auto names =
      std::to_array<std::string_view>({"shape", "starts", "ends", "dim", "steps", "repeats", "pads",
                                       "split", "start", "limit", "delta", "k", "scales", "roi"});
  return std::ranges::count(names, named.name) > 0;
}

std::vector<Source> sources_of(const Graph& graph) {
  std::vector<Source> sources(graph.values.size(), Source::Constants);
  for (const Node& node : graph.nodes) {
    Source source = node.is_input() || is_control_flow(node) || node.info.trait == Trait::Random
                        ? Source::Sample
                        : Source::Constants;
    for (const ValueId id : node.operands()) source = std::max(source, sources[id]);
    if (node.info.metatype == Metatype::Shape) source = Source::Sizes;
    for (const ValueId id : node.results) sources[id] = source;
  }
  return sources;
}

void mark_data_operands(const Node& node, Source source, const std::vector<Source>& sources,
                        std::vector<bool>& is_data) {
  for (const NamedArgument& named : node.arguments) {
    std::vector<ValueId> values;
    named.argument.collect_values(values);
    for (const ValueId id : values) {
      const bool is_size = node.is_size_arithmetic
                               ? sources[id] == Source::Sizes
                               : takes_sizes(named) && source != Source::Constants;
      if (!is_size) is_data[id] = true;
    }
  }
}

// Marks the nodes whose results end up only as sizes. A weight's decoding keeps its own.
void mark_by_use(Graph& graph, const std::vector<Source>& sources) {
  std::vector<bool> is_data(graph.values.size());
  for (const ValueId id : graph.outputs) is_data[id] = true;
  for (Node& node : std::views::reverse(graph.nodes)) {
    const Source source = node.results.empty() ? Source::Sample : sources[node.results[0]];
    node.is_size_arithmetic |=
        node.info.metatype == Metatype::Shape ||
        (node.onnx && source != Source::Sample &&
         std::ranges::none_of(node.results, [&](ValueId id) { return is_data[id]; }));
    if (node.is_size_arithmetic && node.info.metatype != Metatype::Shape) continue;
    mark_data_operands(node, source, sources, is_data);
    for (const Region* region : graph.regions_of(node)) {
      if (region->guard != none) is_data[region->guard] = true;
    }
  }
}

bool makes_a_tensor(const Node& node) {
  return node.info.metatype == Metatype::Creation || node.info.metatype == Metatype::Quantize ||
         has_float_form(node) || node.info.canonical == "aten::expand" ||
         node.info.canonical == "aten::repeat";
}

// Marks the nodes that take nothing but sizes and small constants, such as 1 / sqrt(size).
void mark_by_operands(Graph& graph) {
  const auto is_size = [&](ValueId id) {
    const NodeId producer = graph.values[id].producer;
    return producer != none && graph.nodes[producer].is_size_arithmetic;
  };
  const auto is_size_or_small = [&](ValueId id) {
    const Shape& shape = shape_of(graph.values[id]);
    return is_size(id) || (graph.values[id].is_stored() &&
                           (shape.empty() || (shape.size() == 1 && shape[0].size <= 8)));
  };
  for (Node& node : graph.nodes) {
    const std::vector<ValueId> operands = node.operands();
    node.is_size_arithmetic |= node.onnx && !makes_a_tensor(node) &&
                               std::ranges::any_of(operands, is_size) &&
                               std::ranges::all_of(operands, is_size_or_small);
  }
}

}  // namespace

void mark_size_arithmetic(Graph& graph) {
  mark_by_use(graph, sources_of(graph));
  mark_by_operands(graph);
}

}  // namespace twinlens::from_onnx
