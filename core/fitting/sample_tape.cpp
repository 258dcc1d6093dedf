#include "core/fitting/sample_tape.h"

#include <c10/core/GradMode.h>

#include "core/base/error.h"
#include "core/runtime/weights.h"

namespace twinlens {
namespace {

constexpr std::size_t most_kept_bytes = std::size_t{1} << 30U;
// If only a few samples fit, the time that is saved is not worth the memory.
constexpr std::size_t most_bytes_of_a_kept_recording = most_kept_bytes / 8;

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

std::size_t Recording::bytes() const {
  std::size_t sum = 0;
  for (const auto* each : {&inputs, &results, &tensors}) {
    for (const auto& [id, taped] : *each) {
      for (const at::Tensor& tensor : {taped.values, taped.gradient}) {
        if (tensor.defined()) sum += tensor.nbytes();
      }
    }
  }
  return sum;
}

SampleTape::SampleTape(const RepairSites& sites, const ScreenGoal& goal, KeptRecordings& kept,
                       const Progress& progress)
    : sites_(sites),
      tracked_(tensors_to_track(sites)),
      gradients_(sites.models[Reference]->model, goal, tracked_, progress),
      plain_(sites.models[Reference]->model, progress, 0),
      has_gradients_(!goal.places.empty()),
      kept_(kept) {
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
      const at::Tensor input = watched(current_->inputs[layer], run.tensor(site.reference_input));
      std::vector<at::Tensor> results = run.evaluate(
          {site.reference}, {{site.reference_input, input}}, graph.nodes[site.reference].results);
      results.at(0) = watched(current_->results[layer], results[0]);
      return results;
    };
  }
  return overrides;
}

void SampleTape::record(const Sample& sample, std::size_t index) {
  if (const auto known = kept_.find(index); known != kept_.end()) {
    current_ = known->second;
    return;
  }
  current_ = std::make_shared<Recording>();
  record_anew(sample, index);
  const std::size_t own = current_->bytes();
  std::size_t total = own;
  for (const auto& [other, recording] : kept_) total += recording->bytes();
  if (own <= most_bytes_of_a_kept_recording && total <= most_kept_bytes) kept_[index] = current_;
}

void SampleTape::record_anew(const Sample& sample, std::size_t index) {
  if (has_gradients_) {
    try {
      gradients_.forward(sample, index, [this](ValueId value, const at::Tensor& tensor) {
        return keep(current_->tensors[value], tensor);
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
    if (tracked_.contains(value)) keep(current_->tensors[value], tensor);
  };
  plain_.start(sample, index, {produced});
  plain_.finish();
}

Taped SampleTape::activation(std::size_t quantizer, const ModelEdits& plan) {
  const ActivationSite& site = sites_.activations.at(quantizer);
  if (!site.feeds_only_layers(sites_.state_of(quantizer, plan).spares_float_readers)) {
    return current_->tensors[site.reference];
  }
  Taped sum;
  for (const NodeId layer : site.layers) {
    const Taped& own = current_->inputs[layer];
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
