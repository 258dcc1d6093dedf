// The half of GraphEditor that computes: it turns replacements into an interpreter's overrides.
#include <ATen/ops/quantize_per_tensor.h>
#include <ATen/ops/quantize_per_tensor_dynamic.h>

#include "core/analysis/graph_editor.h"
#include "core/analysis/quantizer_statistics.h"
#include "core/analysis/weight_replacement.h"
#include "core/base/error.h"
#include "core/ops/arguments.h"
#include "core/runtime/library.h"
#include "core/runtime/onnx_kernels.h"
#include "core/runtime/tensors.h"

namespace twinlens {
namespace {

using Purpose = WatchedRun::Purpose;
using Tensors = std::vector<at::Tensor>;

at::Tensor rounded(const at::Tensor& tensor, const std::optional<Grid>& grid) {
  const at::Tensor x = dense_values(tensor);
  if (!grid) return x.clone();
  return x.to(at::kFloat)
      .mul(1 / grid->scale)
      .round_()
      .clamp_(grid->lowest_level - grid->zero_point, grid->highest_level - grid->zero_point)
      .mul_(grid->scale)
      .to(x.scalar_type());
}

at::Tensor as_declared(const at::Tensor& tensor, const Value& value) {
  const bool takes_any = dtype_of(value) == DType::Unknown || is_quantized_dtype(dtype_of(value));
  return takes_any ? tensor : tensor.to(scalar_type(dtype_of(value)));
}

// A substitute's results, rounded and typed as the candidate's next operators take them.
Tensors as_candidate_gives(Tensors results, const GraphEditor::Substitute& substitute,
                           const Graph& graph, NodeId tail, WatchedRun& run) {
  const QuietScope quiet;
  for (std::size_t at = 0; at < results.size(); ++at) {
    if (!results[at].defined()) continue;
    const at::Tensor wide =
        substitute.rounded ? rounded(results[at], substitute.rounded) : results[at];
    results[at] = as_declared(wide, graph.values[graph.nodes[tail].results[at]]);
    if (results[at].element_size() < wide.element_size()) run.remember_wide(results[at], wide);
  }
  if (const std::optional<Grid>& grid = substitute.packed; grid && graph.nodes[tail].onnx) {
    results[0] = quantized_on(results[0], *grid);
  } else if (grid) {
    results[0] = at::quantize_per_tensor(results[0].to(at::kFloat), grid->scale,
                                         static_cast<std::int64_t>(grid->zero_point), at::kQUInt8);
  }
  return results;
}

// A kernel's input as the kernel's own quantizer rounds it. `levels` holds that quantizer's levels,
// scale and zero point, where the graph shows them.
at::Tensor as_kernel_takes(const at::Tensor& input, const GraphEditor::Substitute& substitute,
                           const Node& kernel, const Tensors& levels) {
  if (substitute.input_grid) return rounded(input, substitute.input_grid);
  if (substitute.input_quantizer->rounded == none) {
    return at::quantize_per_tensor_dynamic(input.to(at::kFloat), at::kQUInt8,
                                           is_set(kernel, "reduce_range"))
        .dequantize();
  }
  const at::Tensor values = dequantized_rows(levels[0], levels[1], levels[2]);
  if (!values.defined() || values.numel() != input.numel()) {
    fail("its input's levels cannot be dequantized");
  }
  return values.reshape(input.sizes());
}

// Adds the node's own further results to those that stand in for its first ones.
Tensors with_other_results(Tensors results, const Graph& graph, NodeId id, Interpreter& self) {
  const Node& node = graph.nodes[id];
  if (!node.onnx || results.size() >= node.results.size()) return results;
  const Tensors own = self.evaluate({id}, {}, node.results);
  results.insert(results.end(), own.begin() + std::ssize(results), own.end());
  return results;
}

}  // namespace

at::Tensor GraphEditor::activated(const Quantizer& quantizer, const at::Tensor& input) const {
  const std::size_t index = owner_[quantizer.rounding_node];
  if (index == none || matching_->pairs[index].activation_in_range == none) return input;
  const SubgraphPair& pair = matching_->pairs[index];
  const NodeId producer =
      quantizer.input == none ? quantizer.rounding_node : graph().values[quantizer.input].producer;
  const auto bounds = clamp_bounds(models_[Reference]->graph().nodes[pair.activation_in_range]);
  return bounds && producer == pair.last_operators[Candidate]
             ? input.clamp(bounds->first, bounds->second)
             : input;
}

// A smoothed tensor is scaled back, as its readers' weights are, so that it can still be compared
// with the reference's.
at::Tensor GraphEditor::rounded_instead(const Quantizer& quantizer, const Skip& how,
                                        const at::Tensor& input) const {
  if (how.smoothing.empty() || input.numel() == 0) return rounded(input, how.grid);
  const std::int64_t axis = channel_axis_of(graph(), readers_, quantizer);
  const at::Tensor rows = dense_values(input).movedim(axis, -1);
  const at::Tensor divisors = channel_divisors(how.smoothing, rows.size(-1));
  const at::Tensor smoothed = rows.div(divisors);
  const Grid grid = how.grid ? *how.grid
                             : grid_over(smoothed.min().item().toDouble(),
                                         smoothed.max().item().toDouble(), quantizer.levels);
  return rounded(smoothed, grid).mul_(divisors).movedim(-1, axis).to(rows.scalar_type());
}

// Makes a quantizer's nodes pass its input on, or round it in another way.
void GraphEditor::skip(std::size_t index, const Skip& how, WatchedRun& run,
                       Interpreter::Overrides& overrides) const {
  const Quantizer& quantizer = models_[Candidate]->quantizers[index];
  if (graph().nodes[quantizer.rounding_node].info.metatype != Metatype::Quantize) {
    // It is spelled in arithmetic, and only its last result leaves it.
    const WatchedRun::Key key{Purpose::Skipped, index};
    const Value* output = &graph().values[quantizer.outputs[0]];
    run.watch(key, {{none, quantizer.input, quantizer.input_reader}});
    overrides.nodes[output->producer] = [this, output, key, &quantizer, &how,
                                         &run](Interpreter&) -> Tensors {
      return {as_declared(rounded_instead(quantizer, how, run.take(key, 1)[0]), *output)};
    };
    return;
  }
  for (const NodeId id : quantizer.nodes) {
    if (graph().nodes[id].info.trait == Trait::ChoosesScale) continue;
    overrides.nodes[id] = [this, id, &quantizer, &how](Interpreter& self) -> Tensors {
      const Node& node = graph().nodes[id];
      const at::Tensor x = self.tensor(node.operands().at(0));
      if (node.info.trait == Trait::Quantizes) return {x};
      return with_other_results(
          {as_declared(rounded_instead(quantizer, how, activated(quantizer, x)),
                       graph().values[node.results[0]])},
          graph(), id, self);
    };
  }
}

Interpreter::Override GraphEditor::in_float(NodeId id, const FloatRun& run) const {
  return [this, id, run](Interpreter& self) {
    const Node& node = graph().nodes[id];
    const TensorLookup lookup = [&](ValueId value) { return self.tensor(value); };
    Tensors results = run_float_form(node, lookup, run.rounds_input);
    at::Tensor& first = results.at(0);
    first =
        run.quantizer == none
            ? encoded_result(node, first, lookup)
            : rounded(activated(models_[Candidate]->quantizers[run.quantizer], first), run.grid);
    return results;
  };
}

void GraphEditor::apply_substitute(std::size_t pair, const Substitute& substitute,
                                   WatchedRun& candidate, Interpreter& reference,
                                   Interpreter::Overrides& overrides) const {
  candidate.watch({Purpose::Substitute, pair}, substitute.subgraph.entries());
  const Quantizer* quantizer = substitute.input_quantizer;
  if (quantizer != nullptr && quantizer->rounded != none && !substitute.input_grid) {
    std::vector<ReferenceSubgraph::Entry> entries{
        {none, quantizer->rounded, readers_[quantizer->rounded].at(0)}};
    for (const Quantizer::Operand& parameter : {quantizer->scale, quantizer->zero_point}) {
      if (parameter.value != none) entries.push_back({none, parameter.value, parameter.reader});
    }
    candidate.watch({Purpose::Levels, pair}, entries);
  }
  const NodeId tail = matching_->pairs[pair].last_operators[Candidate];
  overrides.nodes[tail] = [this, pair, tail, quantizer, &substitute, &candidate,
                           &reference](Interpreter& self) {
    Tensors inputs =
        candidate.take({Purpose::Substitute, pair}, substitute.subgraph.entries().size());
    if (quantizer != nullptr && inputs[0].defined()) {
      const QuietScope quiet;
      inputs[0] = as_kernel_takes(inputs[0], substitute, graph().nodes[quantizer->rounding_node],
                                  candidate.take({Purpose::Levels, pair}, 3));
    }
    ReferenceSubgraph::Replaced weight;
    if (substitute.rounds_weight) {
      weight = weight_for_reference(matching_->pairs[pair], models_, {&reference, &self},
                                    substitute.weight_bits);
      if (weight.empty() && substitute.weight_bits) fail("its kernel takes no other weights");
    }
    return with_other_results(as_candidate_gives(substitute.subgraph.run(reference, inputs, weight),
                                                 substitute, graph(), tail, candidate),
                              graph(), tail, self);
  };
}

void GraphEditor::apply(const Replacements& replacements, WatchedRun& candidate,
                        Interpreter& reference) const {
  Interpreter::Overrides overrides;
  for (const auto& [index, how] : replacements.skipped) skip(index, how, candidate, overrides);
  for (const auto& [id, run] : replacements.float_runs) overrides.nodes[id] = in_float(id, run);
  const Sides<Interpreter*> both{&reference, &candidate.interpreter()};
  for (const auto& [layer, rounding] : replacements.weights) {
    overrides
        .constants[main_weight(graph(), graph().nodes[layer]).value_or(WeightOperand()).value] =
        [this, layer, own = rounding, both] {
          return weight_for_candidate(matching_->pairs[owner_[layer]], layer, models_, both, own);
        };
  }
  for (const NodeId layer : replacements.biases) {
    overrides.constants[layer_bias(graph(), graph().nodes[layer])] = [this, layer, both] {
      return bias_for_candidate(matching_->pairs[owner_[layer]], models_, both);
    };
  }
  for (const auto& [pair, substitute] : replacements.substitutes) {
    apply_substitute(pair, substitute, candidate, reference, overrides);
  }
  candidate.interpreter().set_overrides(std::move(overrides));
}

}  // namespace twinlens
