#include "core/analysis/output_parts.h"

#include <ATen/ops/full.h>
#include <algorithm>

#include "core/analysis/output_kind.h"
#include "core/analysis/tensor_statistics.h"
#include "core/base/error.h"

namespace twinlens {
namespace {

constexpr std::size_t most_parts = 64;
constexpr int most_nesting = 4;

// Whether each element of the node's result is where it was in the node's first operand.
bool keeps_places(const Node& node) {
  return node.role == Role::Quantizer || node.info.metatype == Metatype::Quantize ||
         (node.info.only_moves_data() && node.info.metatype != Metatype::Reshaping);
}

// The tensors that a concatenation joins; nothing for any other node.
std::vector<ValueId> joined_by(const Graph& graph, const Node& node) {
  std::vector<ValueId> values;
  if (node.info.metatype == Metatype::Concatenation && !node.arguments.empty() &&
      node.results.size() == 1 && node.arguments[0].argument.get<Argument::List>() != nullptr) {
    node.arguments[0].argument.collect_values(values);
  }
  std::erase_if(values, [&](ValueId id) { return !graph.values[id].type; });
  return values;
}

// The node whose values this value holds, behind any that only move or round them; null for a
// stored tensor.
const Node* source_of(const Graph& graph, ValueId value) {
  while (graph.values[value].producer != none) {
    const Node& node = graph.nodes[graph.values[value].producer];
    if ((!keeps_places(node) && !node.info.only_moves_data()) || node.operands().empty() ||
        node.results.size() != 1) {
      return &node;
    }
    value = node.operands()[0];
  }
  return nullptr;
}

// A piece is known by the last layer that it went through, such as a detector's head.
std::string name_of(const Graph& graph, ValueId piece) {
  for (NodeId id = graph.values[piece].producer; id != none;) {
    const Node& node = graph.nodes[id];
    const bool is_layer =
        node.info.metatype == Metatype::Convolution || node.info.metatype == Metatype::Linear;
    if (is_layer && !node.module.empty()) return node.module;
    const std::vector<ValueId> operands = node.operands();
    const auto varying = std::ranges::find_if(
        operands, [&](ValueId each) { return !graph.values[each].is_constant; });
    id = varying == operands.end() ? none : graph.values[*varying].producer;
  }
  return graph.values[piece].name;
}

}  // namespace

OutputParts::OutputParts(const Graph& graph, ValueId output) : graph_(&graph), output_(output) {
  if (output == none) return;
  const DType dtype = dtype_of(graph.values[output]);
  if (dtype != DType::Unknown && !is_floating(dtype) && !is_cast_from_float(graph, output)) return;
  // Nested concatenations are split as deep as the limit on parts allows.
  for (int depth = most_nesting; depth > 0 && !find_pieces(output, depth); --depth) pieces_.clear();
  if (pieces_.size() < 2) pieces_.clear();
  for (const ValueId piece : pieces_) {
    sources_.push_back(name_of(graph, piece));
    sizes_.try_emplace(piece);
  }
}

// Appends the value's pieces, and returns false if they are too many.
bool OutputParts::find_pieces(ValueId value, int depth) {
  const Node* node = source_of(*graph_, value);
  const std::vector<ValueId> joined =
      node != nullptr && depth > 0 ? joined_by(*graph_, *node) : std::vector<ValueId>();
  if (joined.empty()) pieces_.push_back(value);
  return pieces_.size() <= most_parts &&
         std::ranges::all_of(joined, [&](ValueId piece) { return find_pieces(piece, depth - 1); });
}

void OutputParts::observe(ValueId value, const at::Tensor& tensor) {
  if (const auto known = sizes_.find(value); known != sizes_.end()) {
    known->second = tensor.sizes().vec();
  }
}

// The value as it would be if each piece held its own index. The model's own operators move those
// labels, so every layout comes out right.
at::Tensor OutputParts::labels_of(ValueId value, Interpreter& reference, std::size_t& next) const {
  if (next < pieces_.size() && pieces_[next] == value) {
    return at::full(sizes_.at(value), static_cast<double>(next++), at::kFloat);
  }
  const NodeId id = graph_->values[value].producer;
  const Node& node = graph_->nodes[id];
  if (keeps_places(node)) return labels_of(node.operands()[0], reference, next);
  const std::vector<ValueId> joined = joined_by(*graph_, node);
  std::vector<std::pair<ValueId, at::Tensor>> given;
  for (const ValueId operand : joined.empty() ? std::vector{node.operands()[0]} : joined) {
    given.emplace_back(operand, labels_of(operand, reference, next).contiguous());
  }
  return reference.evaluate({id}, given, {value}).at(0);
}

void OutputParts::locate(Interpreter& reference) {
  for (auto& [piece, sizes] : sizes_) {
    const at::Tensor kept = reference.tensor(piece);  // A constant is never seen being produced.
    if (kept.defined()) sizes = kept.sizes().vec();
  }
  if (sizes_ == located_for_) return;
  located_for_ = sizes_;
  positions_.clear();
  try {
    std::size_t next = 0;
    const at::Tensor labels = labels_of(output_, reference, next);
    output_sizes_ = labels.sizes().vec();
    for (std::size_t at = 0; at < pieces_.size(); ++at) {
      positions_.push_back(labels.flatten().eq(static_cast<double>(at)).nonzero().flatten());
    }
  } catch (const Error&) {
    positions_.clear();  // An operator on the way needs a tensor that has been freed.
  }
}

at::Tensor OutputParts::piece(const at::Tensor& output, std::size_t index) const {
  if (positions_.empty() || !output.defined() || output.sizes() != output_sizes_) return {};
  return dense_values(output).flatten().index_select(0, positions_[index]);
}

}  // namespace twinlens
