#include "core/analysis/reference_subgraph.h"

#include <algorithm>
#include <unordered_set>
#include "core/analysis/tensor_statistics.h"
#include "core/base/error.h"
#include "core/ops/arguments.h"
#include "core/runtime/tensors.h"

namespace twinlens {

std::optional<ReferenceSubgraph> ReferenceSubgraph::of(const Model& reference,
                                                       const std::vector<Entry>& entries,
                                                       std::vector<ValueId> results) {
  const Graph& graph = reference.graph;
  ReferenceSubgraph subgraph;
  subgraph.model_ = &reference;
  std::unordered_set<ValueId> seen;
  for (std::vector<ValueId> open = results; !open.empty();) {
    const ValueId id = open.back();
    open.pop_back();
    if (!seen.insert(id).second) continue;
    const Value& value = graph.values[id];
    if (const auto entry = std::ranges::find(entries, id, &Entry::reference);
        entry != entries.end()) {
      subgraph.entries_.push_back(*entry);
      continue;
    }
    if (value.is_stored() && value.is_written) return std::nullopt;
    if (value.is_stored()) continue;
    const Node& node = graph.nodes[value.producer];
    if (node.role == Role::WeightDecoding || node.role == Role::ShapeArithmetic ||
        (node.is_input() && !value.type)) {
      continue;
    }
    if (node.is_input() || is_control_flow(node) || !node.earlier_writers.empty() ||
        node.info.trait == Trait::Random || is_training(node)) {
      return std::nullopt;
    }
    subgraph.nodes_.push_back(value.producer);
    for (const ValueId operand : node.operands()) open.push_back(operand);
  }
  std::ranges::sort(subgraph.nodes_);
  subgraph.nodes_.erase(std::ranges::unique(subgraph.nodes_).begin(), subgraph.nodes_.end());
  subgraph.results_ = std::move(results);
  return subgraph;
}

std::vector<at::Tensor> ReferenceSubgraph::run(Interpreter& reference,
                                               const std::vector<at::Tensor>& inputs,
                                               const Replaced& replaced) const {
  Replaced given = replaced;
  bool all_contiguous = true;
  for (std::size_t at = 0; at < entries_.size(); ++at) {
    if (!inputs.at(at).defined()) fail("one of its inputs is not a tensor");
    const Value& value = model_->graph.values[entries_[at].reference];
    if (is_quantized_dtype(dtype_of(value))) {  // An ONNX integer operator takes floats too.
      given.emplace_back(entries_[at].reference, dense_values(inputs[at]));
      continue;
    }
    at::Tensor tensor = inputs[at].is_quantized() ? inputs[at].dequantize() : inputs[at];
    const DType dtype = dtype_of(value) == DType::Unknown && tensor.is_floating_point()
                            ? model_->float_type
                            : dtype_of(value);
    tensor = tensor.to(dtype == DType::Unknown ? tensor.scalar_type() : scalar_type(dtype), false,
                       value.is_written);
    all_contiguous &= tensor.layout() != at::kStrided || tensor.is_contiguous();
    given.emplace_back(entries_[at].reference, std::move(tensor));
  }
  try {
    return reference.evaluate(nodes_, given, results_);
  } catch (const Error&) {
    if (all_contiguous) throw;
  }
  // A view in the reference may rely on strides that the candidate's tensor lacks.
  std::vector<at::Tensor> dense;
  dense.reserve(inputs.size());
  for (const at::Tensor& input : inputs) dense.push_back(dense_values(input).contiguous());
  return run(reference, dense, replaced);
}

}  // namespace twinlens
