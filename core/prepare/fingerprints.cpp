#include "core/prepare/fingerprints.h"

#include <ATen/ops/empty.h>

#include <c10/util/accumulate.h>
#include <algorithm>
#include <set>
#include "core/base/error.h"
#include "core/base/paging.h"
#include "core/ops/arguments.h"
#include "core/runtime/weights.h"

namespace twinlens {
namespace {

constexpr std::int64_t most_channels = 16;
constexpr std::int64_t most_columns = 32;
constexpr std::int64_t large_weight = 1 << 16;

// Up to `most` indices below `size`, evenly spread. The odd step keeps them from falling on
// the same place in every kernel, or on the zeros of a sparsity pattern.
std::vector<std::int64_t> spread(std::int64_t size, std::int64_t most) {
  std::int64_t step = std::max<std::int64_t>(size / most, 1);
  if (step % 2 == 0) --step;
  if (step % 3 == 0) step -= 2;
  std::vector<std::int64_t> indices(static_cast<std::size_t>(std::min(size, most)));
  for (std::size_t at = 1; at < indices.size(); ++at) indices[at] = indices[at - 1] + step;
  return indices;
}

// This runs for every layer, and takes a tenth of the time of `arange`.
at::Tensor spread_indices(std::int64_t size, std::int64_t most) {
  const std::vector<std::int64_t> own = spread(size, most);
  at::Tensor indices = at::empty({std::ssize(own)}, at::kLong);
  std::ranges::copy(own, indices.mutable_data_ptr<std::int64_t>());
  return indices;
}

// These columns of each of the tensor's rows, which have `width` elements. For so few, a loop is
// much faster than LibTorch's operators.
std::vector<float> columns_of(const at::Tensor& tensor, std::int64_t width,
                              const std::vector<std::int64_t>& columns) {
  const at::Tensor dense = tensor.to(at::kFloat).contiguous();
  const auto* values = dense.const_data_ptr<float>();
  std::vector<float> picked;
  picked.reserve(columns.size() * static_cast<std::size_t>(dense.numel() / width));
  for (std::int64_t start = 0; start < dense.numel(); start += width) {
    for (const std::int64_t column : columns) picked.push_back(values[start + column]);
  }
  return picked;
}

// Runs a weight's decoding on a few rows of each stored tensor behind it, so that the rest is never
// read. Returns an undefined tensor if the weight is small, or if the result's shape shows that the
// decoding does not work row by row.
at::Tensor decoded_rows(const Graph& graph, Interpreter& interpreter, const WeightOperand& operand,
                        std::vector<std::int64_t>& sizes) {
  const Shape& shape = shape_of(graph.values[operand.value]);
  sizes = {shape[operand.channel_axis].size};
  for (const Dim& dim : shape) {
    if (&dim != &shape[operand.channel_axis]) sizes.push_back(dim.size);
  }
  if (c10::multiply_integers(sizes) < large_weight || sizes[0] <= most_channels ||
      !interpreter.can_produce(operand.value)) {
    return {};
  }
  std::set<NodeId> nodes;
  std::vector<std::pair<ValueId, at::Tensor>> given;
  for (std::vector<ValueId> open{operand.value}; !open.empty();) {
    const ValueId id = open.back();
    const NodeId producer = graph.values[id].producer;
    open.pop_back();
    if (producer != none) {
      if (nodes.insert(producer).second) {
        std::ranges::copy(graph.nodes[producer].operands(), std::back_inserter(open));
      }
    } else if (const at::Tensor stored = interpreter.tensor(id);
               stored.defined() && stored.is_quantized()) {
      return {};
    } else if (stored.defined() && stored.has_storage() && stored.dim() > 0 &&
               stored.size(0) == sizes[0]) {
      const ScatteredReads few_rows(
          {static_cast<const char*>(stored.storage().data()), stored.storage().nbytes()});
      given.emplace_back(id, stored.index_select(0, spread_indices(sizes[0], most_channels)));
    }
  }
  try {
    const at::Tensor rows = weight_by_channel(
        interpreter.evaluate({nodes.begin(), nodes.end()}, given, {operand.value})[0], operand);
    return rows.defined() && rows.dim() > 1 && rows.size(0) == most_channels &&
                   rows.sizes().slice(1) == c10::IntArrayRef(sizes).slice(1)
               ? rows
               : at::Tensor();
  } catch (const Error&) {
    return {};
  }
}

// A few channels of a matrix of these sizes, given the `columns` that a fingerprint takes. The
// other columns are zero.
at::Tensor rows_around(const at::Tensor& some, const at::Tensor& columns,
                       const std::vector<std::int64_t>& sizes) {
  const at::Tensor rows = some.index_select(0, spread_indices(sizes[0], most_channels));
  return rows.new_zeros({rows.size(0), sizes[1]}).index_copy_(1, columns, rows);
}

at::Tensor packed_rows(const Graph& graph, Interpreter& interpreter, NodeId layer,
                       std::vector<std::int64_t>& sizes) {
  sizes = packed_weight_sizes(graph, graph.nodes[layer]);
  if (sizes.empty()) return {};
  const at::Tensor columns = spread_indices(sizes[1], most_columns);
  const at::Tensor some = packed_weight(graph, interpreter, layer, columns);
  return some.defined() ? rows_around(some, columns, sizes) : some;
}

// Returns a few channels of a weight, or an undefined tensor if the weight cannot be decoded. Sets
// `sizes` to those of the whole weight.
at::Tensor sampled_channels(const Graph& graph, Interpreter& interpreter,
                            const WeightOperand& operand, std::vector<std::int64_t>& sizes) {
  if (at::Tensor rows = decoded_rows(graph, interpreter, operand, sizes); rows.defined()) {
    return rows;
  }
  at::Tensor weight = weight_by_channel(interpreter.tensor(operand.value), operand);
  if (!weight.defined() || weight.dim() < 2 || weight.numel() == 0) return {};
  sizes = weight.sizes().vec();
  // A channel of a transposed matrix touches every page of it, and a column only a few.
  if (weight.dim() == 2 && weight.stride(0) == 1 && weight.scalar_type() == at::kFloat) {
    const at::Tensor columns = spread_indices(sizes[1], most_columns);
    return rows_around(weight.t().index_select(0, columns).t(), columns, sizes);
  }
  if (sizes[0] <= most_channels) return weight;
  return weight.index_select(0, spread_indices(sizes[0], most_channels));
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
    std::vector<std::int64_t> sizes;
    const at::Tensor some = operand->is_packed
                                ? packed_rows(graph, interpreter, id, sizes)
                                : sampled_channels(graph, interpreter, *operand, sizes);
    if (!some.defined() || some.is_complex() || some.numel() == 0) continue;
    const std::int64_t width = some.numel() / some.size(0);
    std::vector<std::int64_t> columns = spread(width, most_columns);
    Fingerprint& fingerprint = fingerprints[id];
    fingerprint.shape = sizes;
    fingerprint.columns = columns.size();
    fingerprint.elements = columns_of(some, width, columns);

    if (const auto scaler = prepared.scalers.find(id); scaler != prepared.scalers.end()) {
      const at::Tensor gains = scaler_gains(interpreter, graph, graph.nodes[scaler->second]);
      if (gains.defined() && gains.numel() == sizes[1]) {
        for (std::int64_t& column : columns) column /= width / sizes[1];
        fingerprint.input_gains = columns_of(gains, sizes[1], columns);
      }
    }

    const auto norm = prepared.foldable_norms.find(id);
    if (norm == prepared.foldable_norms.end()) continue;
    const at::Tensor gains = batch_norm_gains(interpreter, graph.nodes[norm->second]);
    if (gains.defined() && gains.numel() == sizes[0]) {
      fingerprint.fold_gains = columns_of(gains, sizes[0], spread(sizes[0], most_channels));
    }
  }
  return fingerprints;
}

}  // namespace twinlens
