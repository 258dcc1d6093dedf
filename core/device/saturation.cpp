#include "core/device/saturation.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/linspace.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/device/device_tensors.h"
#include "core/graph/onnx_call.h"
#include "core/runtime/weights.h"

namespace twinlens {
namespace {

constexpr double eight_bit_db = 40;
constexpr std::int64_t most_products = 1 << 24;  // For each layer and sample.

// A layer that multiplies 8-bit levels.
struct IntegerLayer {
  NodeId node = none;
  bool is_convolution = false;
  at::Tensor weight;  // The levels, with the output channels first.
  double signal = 0;
  double noise = 0;
};

// The levels that the value is dequantized or decoded from, or else the value itself.
ValueId levels_behind(const Graph& graph, ValueId value) {
  const Node* node = graph.producer_of(value);
  const bool decodes = node != nullptr && !node->operands().empty() &&
                       (node->info.trait == Trait::Dequantizes || !node->onnx) && !node->is_input();
  return decodes ? node->operands()[0] : value;
}

// The weight that multiplies the node's input, by output channel, if it is stored in int8.
at::Tensor signed_weight(const Graph& graph, const Node& node, Interpreter& run) {
  const auto levels_of = [&](ValueId value) {
    at::Tensor stored = run.tensor(levels_behind(graph, value));
    if (stored.defined() && stored.is_quantized()) stored = stored.int_repr();
    const bool fits = stored.defined() && stored.scalar_type() == at::kChar && stored.dim() >= 2;
    return fits ? stored : at::Tensor();
  };
  const Metatype type = node.info.metatype;
  if (type == Metatype::Recurrent && node.onnx->rounds_input) {
    const at::Tensor gates = levels_of(node.operand("weight"));  // Directions, features, gates.
    return gates.defined() ? gates.transpose(-2, -1).flatten(0, -2) : gates;
  }
  const std::optional<WeightOperand> operand = main_weight(graph, node);
  if (!operand || operand->transposed_groups > 0 ||
      (type != Metatype::Convolution && type != Metatype::Linear)) {
    return {};
  }
  const at::Tensor stored = levels_of(operand->value);
  return stored.defined() ? weight_by_channel(stored, *operand) : stored;
}

// The input as levels from 0 to 255, with their zero point. ONNX Runtime shifts signed ones.
std::optional<std::pair<at::Tensor, double>> unsigned_levels(const at::Tensor& input,
                                                             const std::optional<Grid>& grid,
                                                             const Node& layer) {
  if (grid && input.element_size() == 1) {
    const at::Tensor levels = input.is_quantized() ? input.int_repr() : input;
    return std::pair(levels.to(at::kFloat).sub_(grid->lowest_level),
                     grid->zero_point - grid->lowest_level);
  }
  if (!input.is_floating_point() || !layer.onnx->rounds_input) return std::nullopt;
  const double low = std::min(input.min().item().toDouble(), 0.0);
  const double scale = (std::max(input.max().item().toDouble(), 0.0) - low) / 255;
  return std::pair(input.to(at::kFloat).sub(low).div_(scale).round_(), -low / scale);
}

// Some rows of what the layer multiplies with its weight. A convolution's kernel takes the channels
// of one position together. Patches are taken along the flattened positions, which changes no pair.
at::Tensor rows_for(const IntegerLayer& layer, at::Tensor levels) {
  const at::Tensor& weight = layer.weight;
  if (layer.is_convolution) levels = levels.movedim(1, -1).narrow(-1, 0, weight.size(1));
  levels = levels.reshape({-1, weight.size(1)});
  const std::int64_t count =
      std::clamp<std::int64_t>(most_products / weight.numel(), 1, levels.size(0));
  const at::Tensor first = at::linspace(0, levels.size(0) - 1, count).to(at::kLong);
  const at::Tensor taps = at::arange(weight.numel() / (weight.size(0) * weight.size(1)), at::kLong);
  const at::Tensor rows = first.unsqueeze(1).add(taps).remainder_(levels.size(0));
  return levels.index_select(0, rows.flatten()).reshape({count, -1});
}

void add_products(IntegerLayer& layer, const Node& node, const at::Tensor& input,
                  const std::optional<Grid>& grid) {
  const auto levels = input.numel() > 0 ? unsigned_levels(input, grid, node) : std::nullopt;
  const std::int64_t features = layer.weight.size(1);
  if (!levels || (layer.is_convolution ? input.size(1) < features : input.size(-1) != features)) {
    return;
  }
  const at::Tensor rows = rows_for(layer, levels->first);
  const at::Tensor weight = layer.weight.movedim(1, -1).flatten(1).to(at::kFloat);
  const std::int64_t paired = weight.size(1) / 2 * 2;
  const auto products = [&](std::int64_t first) {
    return rows.slice(1, first, paired, 2).unsqueeze(1).mul(weight.slice(1, first, paired, 2));
  };
  const at::Tensor sums = products(0).add_(products(1));
  const at::Tensor lost = sums.sub(sums.clamp(-32768, 32767)).sum(-1);
  layer.noise += lost.square().sum().item().toDouble();
  layer.signal += rows.sub(levels->second).mm(weight.t()).square_().sum().item().toDouble();
}

}  // namespace

std::vector<SaturatingLayer> saturating_layers(const PreparedModel& model,
                                               const std::vector<Sample>& samples,
                                               const Progress& progress) {
  const Graph& graph = model.graph();
  Interpreter run(model.model, progress, 0);
  std::multimap<ValueId, IntegerLayer> layers;  // By the levels that they take.
  std::set<NodeId> seen;
  for (const Quantizer& quantizer : model.quantizers) {
    const NodeId id = quantizer.rounding_node;
    const Node& node = graph.nodes[id];
    if (quantizer.kind != QuantizerKind::Weight || !node.onnx || !seen.insert(id).second) continue;
    const at::Tensor weight = signed_weight(graph, node, run);
    // A depthwise convolution has a kernel of its own, which does not saturate.
    if (!weight.defined() || weight.numel() == 0 || weight.size(1) == 1) continue;
    layers.emplace(levels_behind(graph, node.operands()[0]),
                   IntegerLayer{id, node.info.metatype == Metatype::Convolution, weight});
  }
  const ValueGrids grids(model);
  const auto produced = [&](ValueId value, const at::Tensor& tensor) {
    for (auto [layer, end] = layers.equal_range(value); layer != end; ++layer) {
      add_products(layer->second, graph.nodes[layer->second.node], tensor, grids.of(value, tensor));
    }
  };
  for (std::size_t at = 0; at < samples.size() && !layers.empty(); ++at) {
    progress.report("Checking the 8-bit products");
    run.start(samples[at], at, {produced});
    run.finish();
  }
  std::vector<SaturatingLayer> saturating;
  for (const auto& [input, layer] : layers) {
    const double db = 10 * std::log10(layer.signal / layer.noise);
    if (std::isfinite(db) && db < eight_bit_db) {
      saturating.push_back({graph.nodes[layer.node].name, db});
    }
  }
  std::ranges::sort(saturating, {}, &SaturatingLayer::sqnr_db);
  return saturating;
}

}  // namespace twinlens
