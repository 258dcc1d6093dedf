#include "core/analysis/padding_tracker.h"

#include <ATen/ExpandUtils.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <array>

#include "core/analysis/token_mask.h"
#include "core/runtime/tensors.h"

namespace twinlens {
namespace {

// How an operator treats the places of its operands' elements.
enum class Rule : std::uint8_t {
  Elementwise,  // It keeps them, with broadcasting.
  Rowwise,      // It keeps its first operand's leading axes, and may change or add the last ones.
  Moves,        // It moves or sums the elements of its first operand.
  Combines,     // It moves, multiplies or sums the elements of all its operands.
  Convolves,
  Unrelated,  // Its result depends at most on its operands' sizes.
  Unknown,
};

bool is_one_of(const Node& node, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, node.info.canonical) > 0;
}

Rule rule_for(const Node& node) {
  if (is_one_of(node, {"aten::where", "aten::masked_fill", "aten::tril", "aten::triu", "aten::copy",
                       "aten::cumsum", "aten::cumprod"})) {
    return Rule::Elementwise;
  }
  if (is_one_of(node, {"aten::glu", "aten::one_hot"})) return Rule::Rowwise;
  switch (node.info.metatype) {
    using enum Metatype;
    case Arithmetic:
    case Activation:
    case Comparison:
    case Cast:
    case Identity:
    case Quantize:
      return Rule::Elementwise;
    case Linear:
    case Embedding:
    case Normalisation:
    case Attention:
    case Recurrent:
      return Rule::Rowwise;
    case Reshaping:
    case Indexing:
    case Pooling:
      return Rule::Moves;
    case Reduction:
      return is_one_of(node, {"aten::sum", "aten::mean", "aten::amax", "aten::max", "aten::any",
                              "aten::norm", "aten::linalg_norm", "aten::linalg_vector_norm"})
                 ? Rule::Moves
                 : Rule::Rowwise;
    case Concatenation:
    case Matmul:
      return Rule::Combines;
    case Control:
      return is_control_flow(node) ? Rule::Unknown : Rule::Combines;
    case Convolution:
      return Rule::Convolves;
    case Creation:
    case Shape:
    case Assertion:
    case Input:
      return Rule::Unrelated;
    case Resampling:
    case Unknown:
      break;
  }
  return Rule::Unknown;
}

// The same places, with length 1 on each axis along which they do not vary.
at::Tensor compacted(at::Tensor where) {
  for (std::int64_t axis = where.dim() - 1; axis >= 0; --axis) {
    if (where.size(axis) < 2) continue;
    const at::Tensor first = where.narrow(axis, 0, 1);
    if (where.equal(first.expand_as(where))) where = first;
  }
  return where.clone();
}

// The places in a result that shares the axes along which they vary with the operand. A last axis
// that the operator sums over is padding only where all of it is.
at::Tensor along_leading_axes(at::Tensor where, at::IntArrayRef from, at::IntArrayRef to,
                              bool sums_last_axis) {
  if (sums_last_axis && where.dim() > 0) where = compacted(where.all(-1, true));
  std::size_t varying = from.size();
  while (varying > 0 && where.size(static_cast<std::int64_t>(varying) - 1) == 1) --varying;
  // At most the last axis may go, or another of the same length could be taken for the tokens'.
  if (to.size() + 1 < from.size() || to.size() < varying ||
      from.slice(0, varying) != to.slice(0, varying)) {
    return {};
  }
  std::vector<std::int64_t> sizes = where.sizes().slice(0, varying).vec();
  sizes.resize(to.size(), 1);
  return where.reshape(sizes);
}

}  // namespace

PaddingTracker::PaddingTracker(const Model& model)
    : model_(&model), readers_(find_readers(model.graph)) {}

void PaddingTracker::start(const Sample& sample) {
  inputs_.clear();
  tracked_.clear();
  last_reads_.clear();
  writes_padding_.assign(model_->graph.nodes.size(), false);
  seed(sample, "");
  seed(sample, "decoder_");
}

// The mask describes each input whose first two axes are its own.
void PaddingTracker::seed(const Sample& sample, std::string_view prefix) {
  const at::Tensor padded = padded_tokens(*model_, sample, prefix);
  if (!padded.defined() || !padded.any().item().toBool()) return;
  std::size_t at = 0;
  for (const InputSlot& slot : model_->input_slots) {
    if (slot.value == none) continue;
    const auto* tensor = std::get_if<StoredTensor>(&sample.at(at++));
    if (tensor == nullptr || key_of(slot).starts_with("decoder_") == prefix.empty()) continue;
    const std::size_t rank = tensor->sizes.size();
    if ((rank == 2 || rank == 3) && at::IntArrayRef(tensor->sizes).slice(0, 2) == padded.sizes()) {
      inputs_[slot.value] = {rank == 2 ? padded : padded.unsqueeze(2)};
    } else if (rank == 2 && !is_floating(tensor->dtype)) {
      inputs_[slot.value] = {.is_unknown = true};
    }
  }
}

const PaddingTracker::Tracked* PaddingTracker::tracked(ValueId value) const {
  const auto found = tracked_.find(value);
  return found == tracked_.end() ? nullptr : &found->second;
}

Padding PaddingTracker::of(ValueId value) const {
  return tracked(value) != nullptr ? tracked(value)->padding : Padding();
}

void PaddingTracker::keep(ValueId value, Padding padding, const at::Tensor& tensor) {
  const Graph& graph = model_->graph;
  tracked_.erase(value);
  if (!padding.is_unknown && (!padding.where.defined() || !padding.where.any().item().toBool())) {
    return;
  }
  tracked_[value] = {std::move(padding), tensor.sizes().vec(),
                     tensor.is_quantized() ? at::kFloat : tensor.scalar_type()};
  writes_padding_[graph.values[value].producer] = true;
  // A loop reads a value again, and so does whatever unpacks a list that was made of it.
  const auto may_read_later = [&](NodeId reader) {
    const Node& node = graph.nodes[reader];
    return graph.repeats(node) || std::ranges::any_of(node.results, [&](ValueId result) {
             return !graph.values[result].type && rule_for(node) != Rule::Unrelated;
           });
  };
  if (!readers_[value].empty() && std::ranges::count(graph.outputs, value) == 0 &&
      std::ranges::none_of(readers_[value], may_read_later)) {
    last_reads_.emplace(readers_[value].back(), value);
  }
}

// The node with those that make its lists of tensors, in order, and the tensors that they read.
void PaddingTracker::gather(NodeId id, std::vector<NodeId>& nodes,
                            std::vector<ValueId>& operands) const {
  const Graph& graph = model_->graph;
  for (const ValueId operand : graph.nodes[id].operands()) {
    const Value& value = graph.values[operand];
    if (value.type || tracked(operand) != nullptr) {
      operands.push_back(operand);
    } else if (value.producer != none && value.producer < id && !value.is_constant &&
               graph.nodes[value.producer].role == Role::Operator &&
               rule_for(graph.nodes[value.producer]) != Rule::Unrelated &&
               std::ranges::count(nodes, value.producer) == 0) {
      gather(value.producer, nodes, operands);
    }
  }
  nodes.push_back(id);
}

// Whether padding was written into one of the node's operands through an alias.
bool PaddingTracker::is_overwritten(const Node& node) const {
  return std::ranges::any_of(node.earlier_writers, [&](NodeId id) { return writes_padding_[id]; });
}

Padding PaddingTracker::follow(ValueId value, const at::Tensor& tensor, Interpreter& run) {
  if (inputs_.empty()) return {};
  const NodeId id = model_->graph.values[value].producer;
  const Node& node = model_->graph.nodes[id];
  for (; !last_reads_.empty() && last_reads_.begin()->first < id;
       last_reads_.erase(last_reads_.begin())) {
    tracked_.erase(last_reads_.begin()->second);
  }
  Padding padding;
  if (const auto input = inputs_.find(value); input != inputs_.end()) {
    padding = input->second;
  } else if (rule_for(node) != Rule::Unrelated && tensor.numel() > 0) {
    std::vector<NodeId> nodes;
    std::vector<ValueId> operands;
    gather(id, nodes, operands);
    if (std::ranges::any_of(operands, [&](ValueId each) { return tracked(each) != nullptr; })) {
      padding.where = place_in(value, tensor.sizes(), nodes, operands, run);
      padding.is_unknown = !padding.where.defined();
    } else {
      padding.is_unknown = is_overwritten(node);
    }
  }
  keep(value, std::move(padding), tensor);
  return of(value);
}

// Undefined if the places cannot be told. At least one operand holds padding.
at::Tensor PaddingTracker::place_in(ValueId value, at::IntArrayRef sizes,
                                    const std::vector<NodeId>& nodes,
                                    const std::vector<ValueId>& operands, Interpreter& run) const {
  const Node& node = model_->graph.nodes[nodes.back()];
  const Rule rule = rule_for(node);
  if (rule == Rule::Elementwise) {
    // A cast's other operand only lends its type.
    return united(
        std::span(operands).first(node.info.metatype == Metatype::Cast ? 1 : operands.size()),
        sizes);
  }
  const auto first =
      std::ranges::find_if(operands, [&](ValueId id) { return tracked(id) != nullptr; });
  const Tracked& source = tracked_.at(*first);
  const bool looks_up = node.info.metatype == Metatype::Embedding ||
                        (node.info.metatype == Metatype::Indexing &&
                         (first != operands.begin() || rule == Rule::Rowwise));
  if (rule == Rule::Combines || (rule == Rule::Moves && !looks_up)) {
    const at::Tensor where = run_on_indicators(
        value, nodes, std::span(operands).first(rule == Rule::Moves ? 1 : operands.size()), run);
    return where.defined() && where.sizes() == sizes ? compacted(where) : at::Tensor();
  }
  const at::Tensor& where = source.padding.where;
  if (!where.defined() || rule == Rule::Unknown) return {};
  if (rule == Rule::Convolves) {
    // Only where each token still has a place of its own.
    const bool keeps_tokens = sizes.size() > 2 && sizes.size() == source.sizes.size() &&
                              sizes.slice(2) == at::IntArrayRef(source.sizes).slice(2);
    return keeps_tokens ? where.all(1, true) : at::Tensor();
  }
  const bool keeps_shape = sizes == source.sizes && node.info.metatype == Metatype::Normalisation;
  return along_leading_axes(where, source.sizes, sizes, !looks_up && !keeps_shape);
}

at::Tensor PaddingTracker::run_on_indicators(ValueId value, const std::vector<NodeId>& nodes,
                                             std::span<const ValueId> data,
                                             Interpreter& run) const {
  const bool has_addend =
      is_one_of(model_->graph.nodes[nodes.back()], {"aten::baddbmm", "aten::addbmm"});
  try {
    Given given;
    for (const ValueId id : data) {
      at::Tensor indicator;
      if (const Tracked* known = tracked(id)) {
        if (known->padding.is_unknown) return {};
        indicator =
            known->padding.where.logical_not().to(known->type).expand(known->sizes).contiguous();
      } else if (const at::Tensor real = run.tensor(id); real.defined()) {
        indicator = at::ones(real.sizes(), real.is_quantized() ? at::kFloat : real.scalar_type());
      } else {
        return {};
      }
      given.emplace_back(id, has_addend && given.empty() ? indicator.zero_() : indicator);
    }
    // A second result, such as the indices of a maximum, has the places of the first.
    const Node& node = model_->graph.nodes[nodes.back()];
    const bool has_indices =
        node.info.metatype == Metatype::Reduction || node.info.metatype == Metatype::Pooling;
    return run.evaluate(nodes, given, {has_indices ? node.results[0] : value}).at(0).eq(0);
  } catch (const std::exception&) {
    return {};
  }
}

// An operand whose places are lost is made up for by another of the result's whole shape, as in a
// residual connection.
at::Tensor PaddingTracker::united(std::span<const ValueId> operands, at::IntArrayRef sizes) const {
  at::Tensor where = at::zeros(Sizes(sizes.size(), 1), at::kBool);
  bool is_lost = false;
  bool is_whole = false;
  for (const ValueId id : operands) {
    const Tracked* known = tracked(id);
    if (known == nullptr) continue;
    if (known->padding.is_unknown || !at::is_expandable_to(known->sizes, sizes)) {
      is_lost = true;
    } else {
      where = where.logical_or(known->padding.where);
      is_whole |= known->sizes == sizes;
    }
  }
  return is_lost && !is_whole ? at::Tensor() : where;
}

}  // namespace twinlens
