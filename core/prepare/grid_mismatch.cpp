#include "core/prepare/grid_mismatch.h"

#include <ATen/ops/scalar_tensor.h>
#include <algorithm>
#include <set>

namespace twinlens {
namespace {

// The node's scale or zero point, flat and in the single precision that kernels use. Undefined if
// it changes from sample to sample.
at::Tensor parameter_of(const Graph& graph, const Node& node, std::string_view name,
                        Interpreter& interpreter) {
  const auto named = std::ranges::find_if(
      node.arguments, [&](const NamedArgument& each) { return each.name.starts_with(name); });
  if (named == node.arguments.end()) return {};
  if (const std::optional<double> number = interpreter.number(named->argument)) {
    return at::scalar_tensor(static_cast<float>(*number), at::kFloat).flatten();
  }
  const ValueId id = named->argument.value();
  const at::Tensor tensor =
      id != none && graph.values[id].is_constant ? interpreter.tensor(id) : at::Tensor();
  return tensor.defined() && tensor.numel() > 0 ? tensor.to(at::kFloat).flatten() : at::Tensor();
}

GridMismatch mismatch_of(const Graph& graph, const Node& quantize, const Node& dequantize,
                         Interpreter& interpreter) {
  const auto both = [&](std::string_view name) -> std::optional<std::pair<at::Tensor, at::Tensor>> {
    const at::Tensor a = parameter_of(graph, quantize, name, interpreter);
    const at::Tensor b = parameter_of(graph, dequantize, name, interpreter);
    if (!a.defined() || !b.defined() || a.numel() != b.numel() || a.equal(b)) return std::nullopt;
    return std::pair(a, b);
  };
  GridMismatch mismatch;
  if (const auto scales = both("scale")) {
    const at::Tensor ratios = scales->second.div(scales->first).nan_to_num(1);
    mismatch.scale_ratio = ratios[ratios.sub(1).abs().argmax()].item().toDouble();
  }
  if (const auto zero_points = both("zero_point")) {
    const at::Tensor shifts = zero_points->second.sub(zero_points->first).nan_to_num(0);
    mismatch.zero_point_shift = shifts[shifts.abs().argmax()].item().toDouble();
  }
  return mismatch;
}

// The dequantize nodes that these levels reach unchanged.
std::set<NodeId> dequantizers_of(const Graph& graph, const Readers& readers, ValueId levels) {
  std::set<NodeId> found;
  std::set<ValueId> seen;
  for (std::vector<ValueId> open{levels}; !open.empty();) {
    const ValueId id = open.back();
    open.pop_back();
    if (!seen.insert(id).second) continue;
    for (const NodeId reader : readers[id]) {
      const Node& node = graph.nodes[reader];
      if (node.role == Role::Dead) continue;
      if (node.info.trait == Trait::Dequantizes || node.info.trait == Trait::Unwraps) {
        found.insert(reader);
      } else if (node.info.only_moves_data() || node.info.metatype == Metatype::Concatenation ||
                 node.info.metatype == Metatype::Indexing) {
        open.insert(open.end(), node.results.begin(), node.results.end());
      }
    }
  }
  return found;
}

}  // namespace

void find_grid_mismatches(PreparedModel& prepared, const Readers& readers,
                          Interpreter& interpreter) {
  const Graph& graph = prepared.graph();
  for (Quantizer& quantizer : prepared.quantizers) {
    const Node& quantize = graph.nodes[quantizer.rounding_node];
    // In ONNX, levels that integer operators pass on are marked with their grid.
    const bool is_marked = quantize.onnx && quantize.info.trait == Trait::FakeQuantizes;
    if (!is_marked && (quantize.info.trait != Trait::Quantizes || quantizer.rounded == none)) {
      continue;
    }
    for (const NodeId id :
         dequantizers_of(graph, readers, is_marked ? quantize.results[0] : quantizer.rounded)) {
      const GridMismatch mismatch = mismatch_of(graph, quantize, graph.nodes[id], interpreter);
      if (mismatch != GridMismatch()) quantizer.mismatch = mismatch;
    }
  }
}

}  // namespace twinlens
