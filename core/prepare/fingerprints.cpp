#include "core/prepare/fingerprints.h"

#include <ATen/ops/arange.h>

#include "core/ops/arguments.h"
#include "core/runtime/weights.h"

namespace twinlens {
namespace {

constexpr std::int64_t most_channels = 16;
constexpr std::int64_t most_columns = 32;

// Up to `most` indices below `size`, evenly spread. The odd step keeps them from falling on the
// same place in every kernel, or on the zeros of a sparsity pattern.
at::Tensor spread(std::int64_t size, std::int64_t most) {
  std::int64_t step = std::max<std::int64_t>(size / most, 1);
  if (step % 2 == 0) --step;
  if (step % 3 == 0) step -= 2;
  return at::arange(std::min(size, most), at::kLong).mul(step);
}

std::vector<float> floats(const at::Tensor& tensor) {
  const at::Tensor dense = tensor.to(at::kFloat).contiguous();
  return {dense.const_data_ptr<float>(), dense.const_data_ptr<float>() + dense.numel()};
}

}  // namespace

std::unordered_map<NodeId, Fingerprint> take_fingerprints(const PreparedModel& prepared,
                                                          Interpreter& interpreter,
                                                          const Progress& progress) {
  const Graph& graph = prepared.graph();

  std::unordered_map<NodeId, Fingerprint> fingerprints;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    const auto operand = node.role == Role::Operator ? main_weight(graph, node) : std::nullopt;
    if (!operand) continue;
    progress.check();
    const at::Tensor weight = weight_by_channel(interpreter, *operand);
    if (!weight.defined() || weight.dim() < 2 || weight.numel() == 0 || weight.is_complex()) {
      continue;
    }

    const at::Tensor channels = spread(weight.size(0), most_channels);
    const at::Tensor rows = weight.index_select(0, channels).to(at::kFloat).flatten(1);
    const at::Tensor columns = spread(rows.size(1), most_columns);
    const at::Tensor sampled = rows.index_select(1, columns);
    Fingerprint& fingerprint = fingerprints[id];
    fingerprint.shape = shape_text(weight.sizes());
    fingerprint.columns = static_cast<std::size_t>(sampled.size(1));
    fingerprint.elements = floats(sampled);

    if (const auto scaler = prepared.scalers.find(id); scaler != prepared.scalers.end()) {
      const at::Tensor gains = scaler_gains(interpreter, graph, graph.nodes[scaler->second]);
      if (gains.defined() && gains.numel() == weight.size(1)) {
        fingerprint.input_gains =
            floats(gains.index_select(0, columns.floor_divide(rows.size(1) / weight.size(1))));
      }
    }

    const auto norm = prepared.foldable_norms.find(id);
    if (norm == prepared.foldable_norms.end()) continue;
    const at::Tensor gains = batch_norm_gains(interpreter, graph.nodes[norm->second]);
    if (gains.defined() && gains.numel() == weight.size(0)) {
      fingerprint.fold_gains = floats(gains.flatten().index_select(0, channels));
    }
  }
  return fingerprints;
}

}  // namespace twinlens
