#include "core/fitting/sample_tape.h"

#include <c10/core/GradMode.h>

#include "core/base/error.h"
#include "core/runtime/weights.h"

namespace twinlens {
namespace {

std::unordered_set<ValueId> tensors_to_track(const RepairSites& sites) {
  std::unordered_set<ValueId> values;
  for (const auto& [index, site] : sites.activations) {
    if (!site.feeds_only_layers()) values.insert(site.reference);
  }
  return values;
}

WeightOperand weight_operand(const Graph& graph, const LayerSite& site) {
  return main_weight(graph, graph.nodes[site.reference]).value_or(WeightOperand());
}

}  // namespace

SampleTape::SampleTape(const RepairSites& sites, const ScreenGoal& goal, const Progress& progress)
    : sites_(sites),
      tracked_(tensors_to_track(sites)),
      gradients_(sites.models[Reference]->model, goal, tracked_, progress),
      plain_(sites.models[Reference]->model, progress, 0),
      has_gradients_(!goal.places.empty()) {
  gradients_.interpreter().set_overrides(watching_layers());
  plain_.set_overrides(watching_layers());
}

// The tensor is copied, since a later operator may change it in place.
ReferenceGradients::Listener SampleTape::keep(Taped& taped, const at::Tensor& tensor) const {
  const c10::NoGradGuard no_grad;
  taped = {tensor.detach().clone()};
  if (!has_gradients_ && tensor.is_floating_point()) {
    const at::Tensor size = taped.values.to(at::kFloat).nan_to_num(0, 0, 0).norm().clamp_min(1e-12);
    taped.gradient = size.reciprocal().expand(tensor.sizes());
  }
  return [&taped](const at::Tensor& gradient) {
    if (gradient.defined()) taped.gradient = gradient.to(at::kFloat).nan_to_num(0, 0, 0);
  };
}

Interpreter::Overrides SampleTape::watching_layers() {
  Interpreter::Overrides overrides;
  const Graph& graph = sites_.models[Reference]->graph();
  for (const auto& [layer, site] : sites_.layers) {
    overrides.nodes[site.reference] = [this, &graph, layer, &site](Interpreter& run) {
      const auto watched = [this](Taped& taped, const at::Tensor& tensor) {
        const ReferenceGradients::Listener listener = keep(taped, tensor);
        if (!has_gradients_ || !tensor.is_floating_point()) return tensor;
        at::Tensor own =
            (tensor.requires_grad() ? tensor : tensor.detach().requires_grad_()).clone();
        own.register_hook(listener);
        return own;
      };
      const at::Tensor input = watched(inputs_[layer], run.tensor(site.reference_input));
      std::vector<at::Tensor> results = run.evaluate(
          {site.reference}, {{site.reference_input, input}}, graph.nodes[site.reference].results);
      results.at(0) = watched(results_[layer], results[0]);
      return results;
    };
  }
  return overrides;
}

void SampleTape::record(const Sample& sample, std::size_t index) {
  inputs_.clear();
  results_.clear();
  tensors_.clear();
  if (has_gradients_) {
    try {
      gradients_.forward(sample, index, [this](ValueId value, const at::Tensor& tensor) {
        return keep(tensors_[value], tensor);
      });
      gradients_.backward();
      return;
    } catch (const Error&) {
      has_gradients_ = false;  // Any other trouble with the sample shows again without gradients.
    }
  }
  record_without_gradients(sample, index);
}

void SampleTape::record_without_gradients(const Sample& sample, std::size_t index) {
  const auto produced = [this](ValueId value, const at::Tensor& tensor) {
    if (tracked_.contains(value)) keep(tensors_[value], tensor);
  };
  plain_.start(sample, index, {produced});
  plain_.finish();
}

Taped SampleTape::activation(std::size_t quantizer, const ModelEdits& plan) {
  const ActivationSite& site = sites_.activations.at(quantizer);
  if (!site.feeds_only_layers(sites_.state_of(quantizer, plan).spares_float_readers)) {
    return tensors_[site.reference];
  }
  Taped sum;
  for (const NodeId layer : site.layers) {
    const Taped& own = inputs_[layer];
    if (!own.is_used() || (sum.is_used() && sum.values.sizes() != own.values.sizes())) continue;
    sum = sum.is_used() ? Taped{sum.values, sum.gradient.add(own.gradient)} : own;
  }
  return sum;
}

at::Tensor SampleTape::run_layer(NodeId layer, const at::Tensor& input, const at::Tensor& weight) {
  const Graph& graph = sites_.models[Reference]->graph();
  const LayerSite& site = sites_.layers.at(layer);
  const WeightOperand operand = weight_operand(graph, site);
  const at::Tensor given = weight_as_operand(weight, graph.values[operand.value], operand);
  if (!given.defined()) return {};
  return plain_
      .evaluate({site.reference}, {{site.reference_input, input}, {operand.value, given}},
                {graph.nodes[site.reference].results[0]})
      .at(0);
}

at::Tensor SampleTape::own_weight(NodeId layer) {
  const WeightOperand operand =
      weight_operand(sites_.models[Reference]->graph(), sites_.layers.at(layer));
  return weight_by_channel(plain_.tensor(operand.value), operand).to(at::kFloat);
}

}  // namespace twinlens
