#include "core/fitting/survey.h"

#include <ATen/ops/im2col.h>
#include <ATen/ops/where.h>
#include <c10/core/GradMode.h>

#include "core/analysis/lockstep.h"

namespace twinlens {
namespace {

// A row for each token or pixel, and a column for each channel.
at::Tensor by_channel(const at::Tensor& tensor, std::int64_t axis) {
  return tensor.to(at::kFloat).movedim(axis, -1).reshape({-1, tensor.size(axis)});
}

void add_to(at::Tensor& sum, const at::Tensor& more) { sum = sum.defined() ? sum.add(more) : more; }

std::span<const float> floats_in(const at::Tensor& dense) {
  return {dense.const_data_ptr<float>(), static_cast<std::size_t>(dense.numel())};
}

// What the quantizer makes of a tensor that is scaled already.
at::Tensor rounded_by(const NewQuantizer& state, const GridFamily& family,
                      const at::Tensor& values) {
  if (state.is_removed) return values;
  const Grid grid =
      state.grid
          ? *state.grid
          : family.covering({values.min().item().toDouble(), values.max().item().toDouble()});
  return values.div(grid.scale).round_().mul_(grid.scale).clamp_(grid.low(), grid.high());
}

void survey_activation(const Taped& taped, const RepairSites& sites, std::size_t index,
                       const ModelEdits& plan, ActivationSurvey& survey) {
  const ActivationSite& site = sites.activations.at(index);
  const NewQuantizer state = sites.state_of(index, plan);
  const at::Tensor plain = taped.values.to(at::kFloat).nan_to_num(0);
  const bool is_scaled = state.factors.defined();
  const at::Tensor values = (is_scaled ? plain.mul(state.factors) : plain).contiguous();
  const at::Tensor gradient =
      (is_scaled ? taped.gradient.div(state.factors) : taped.gradient).contiguous();
  survey.histogram.add(floats_in(values), floats_in(gradient));
  survey.effects.add(rounded_by(state, site.family, values).sub(values).mul_(gradient));
  if (!site.feeds_only_layers(state.spares_float_readers)) return;
  const std::int64_t axis = sites.layers.at(site.layers[0]).axis.value_or(-1);
  const at::Tensor rows = by_channel(plain, axis);
  survey.least = survey.least.defined() ? survey.least.minimum(rows.amin(0)) : rows.amin(0);
  survey.most = survey.most.defined() ? survey.most.maximum(rows.amax(0)) : rows.amax(0);
  add_to(survey.importance, by_channel(taped.gradient, axis).square().mul_(rows.ne(0)).sum(0));
}

// The layer's input as the plan's quantizer leaves it, unscaled again.
at::Tensor rounded_input(const at::Tensor& input, const RepairSites& sites, const LayerSite& site,
                         const ModelEdits& plan) {
  const NewQuantizer state = sites.state_of(site.input_quantizer, plan);
  const GridFamily& family = sites.activations.at(site.input_quantizer).family;
  const at::Tensor values = input.to(at::kFloat);
  return (state.factors.defined()
              ? rounded_by(state, family, values.mul(state.factors)).div(state.factors)
              : rounded_by(state, family, values))
      .to(input.scalar_type());
}

void survey_layer(SampleTape& tape, RepairSites& sites, NodeId layer, const ModelEdits& plan,
                  SurveyedWeights& weights, LayerSurvey& survey) {
  const LayerSite& site = sites.layers.at(layer);
  const Taped& result = tape.result_of(layer);
  const at::Tensor& input = tape.input_of(layer).values;
  const auto [weight, gains] = weights.of(layer, tape, sites, plan);
  const at::Tensor changed = tape.run_layer(layer, input, weight);
  if (!changed.defined()) return;
  const at::Tensor error = changed.sub(result.values).to(at::kFloat);
  survey.effects.add(error.mul(result.gradient));
  if (!site.axis || input.size(*site.axis) != weight.size(1) * site.groups) return;
  const at::Tensor inputs = by_channel(input, *site.axis);
  const at::Tensor gradients = by_channel(result.gradient, *site.axis);
  survey.rows += static_cast<double>(gradients.size(0));
  survey.input_rows += static_cast<double>(inputs.size(0));
  add_to(survey.input_energy, inputs.square().sum(0));
  add_to(survey.importance, gradients.square().sum(0).div(gains.square()));
  if (!site.format.has_bias) return;
  const at::Tensor whole =
      site.input_quantizer == none
          ? error
          : tape.run_layer(layer, rounded_input(input, sites, site, plan), weight)
                .sub(result.values);
  add_to(survey.weight_error, by_channel(error, *site.axis).sum(0).mul(gains));
  add_to(survey.error, by_channel(whole, *site.axis).sum(0).mul(gains));
}

std::array<std::int64_t, 2> two_sizes(const Node& node, std::string_view name) {
  const Argument* argument = node.argument(name);
  const auto* list = argument != nullptr ? argument->get<Argument::List>() : nullptr;
  if (list == nullptr || list->empty()) return {1, 1};
  return {static_cast<std::int64_t>(list->front().number().value_or(1)),
          static_cast<std::int64_t>(list->back().number().value_or(1))};
}

// What each output pixel of a convolution reads, by group. Undefined for more than two axes.
at::Tensor patches_of(const at::Tensor& input, const Node& node, c10::IntArrayRef weight_sizes,
                      std::int64_t groups) {
  constexpr std::int64_t most_patches = 4096;
  if (input.dim() != std::ssize(weight_sizes) || input.dim() > 4) return {};
  const std::array kernel{input.dim() == 4 ? weight_sizes[2] : 1, weight_sizes.back()};
  const std::array dilation = two_sizes(node, "dilation");
  const std::array padding{dilation[0] * (kernel[0] / 2), dilation[1] * (kernel[1] / 2)};
  const at::Tensor columns = at::im2col(input.dim() == 4 ? input : input.unsqueeze(2), kernel,
                                        dilation, padding, two_sizes(node, "stride"));
  const std::int64_t step = 1 + (columns.size(0) * columns.size(2) / most_patches);
  return by_channel(columns.slice(2, 0, std::nullopt, step), 1)
      .unflatten(1, {groups, -1})
      .transpose(0, 1);
}

}  // namespace

SurveyedWeights::Unfolded SurveyedWeights::of(NodeId layer, SampleTape& tape, RepairSites& sites,
                                              const ModelEdits& plan) {
  if (const auto known = kept_.find(layer); known != kept_.end()) return known->second;
  const LayerSite& site = sites.layers.at(layer);
  const at::Tensor own = tape.own_weight(layer);
  at::Tensor weight = sites.actual_weight(layer, plan);
  at::Tensor gains = own.new_ones({own.size(0)});
  if (site.pair->unfolded_side || site.pair->unfolded_factors[Reference] != none) {
    gains = sites.reference_weight(layer)
                .mul(own)
                .flatten(1)
                .sum(1)
                .div(own.square().flatten(1).sum(1))
                .nan_to_num_(1, 1, 1);
    gains = at::where(gains.eq(0), 1, gains);
    weight = weight.div(over_outputs(gains, weight));
  }
  if (kept_bytes_ + weight.nbytes() <= decoded_weight_budget) {
    kept_bytes_ += weight.nbytes();
    kept_[layer] = {weight, gains};
  }
  return {weight, gains};
}

void Survey::add(SampleTape& tape, RepairSites& sites, const ModelEdits& plan,
                 SurveyedWeights& weights, const Survey& known) {
  const c10::NoGradGuard no_grad;
  for (const auto& [index, site] : sites.activations) {
    if (known.activations.contains(index)) continue;
    if (const Taped taped = tape.activation(index, plan); taped.is_used()) {
      survey_activation(taped, sites, index, plan, activations[index]);
    }
  }
  for (const auto& [layer, site] : sites.layers) {
    if (known.layers.contains(layer) || !tape.result_of(layer).is_used()) continue;
    survey_layer(tape, sites, layer, plan, weights, layers[layer]);
  }
}

void Survey::drop_changed(const RepairSites& sites, const ModelEdits& before,
                          const ModelEdits& after) {
  const auto quantizer_differs = [&](std::size_t index) {
    if (index == none) return false;
    const NewQuantizer was = sites.state_of(index, before);
    const NewQuantizer is = sites.state_of(index, after);
    return was.grid != is.grid || was.is_removed != is.is_removed ||
           was.spares_float_readers != is.spares_float_readers || !was.factors.is_same(is.factors);
  };
  const auto weight_in = [](const ModelEdits& plan, NodeId layer) {
    const auto found = plan.weights.find(layer);
    if (found == plan.weights.end()) return at::Tensor();
    return found->second.is_float() ? found->second.floats : found->second.steps;
  };
  std::erase_if(activations, [&](const auto& entry) { return quantizer_differs(entry.first); });
  std::erase_if(layers, [&](const auto& entry) {
    return quantizer_differs(sites.layers.at(entry.first).input_quantizer) ||
           !weight_in(before, entry.first).is_same(weight_in(after, entry.first));
  });
}

double Survey::noise_of_weights() const {
  double sum = 0;
  for (const auto& [layer, own] : layers) sum += own.effects.noise();
  return sum;
}

double Survey::noise() const {
  double sum = noise_of_weights();
  for (const auto& [index, own] : activations) sum += own.effects.noise();
  return sum;
}

void InputMoments::add(SampleTape& tape, const RepairSites& sites, NodeId layer,
                       c10::IntArrayRef weight_sizes) {
  const c10::NoGradGuard no_grad;
  const LayerSite& site = sites.layers.at(layer);
  const Taped& result = tape.result_of(layer);
  if (!result.is_used()) return;
  const at::Tensor input = tape.input_of(layer).values.to(at::kFloat);
  at::Tensor rows;
  if (site.axis == 1) {
    rows = patches_of(input, sites.models[Reference]->graph().nodes[site.reference], weight_sizes,
                      site.groups);
  } else {
    // Tokens count half equally, and half by how much the outputs depend on them.
    const at::Tensor squares = by_channel(result.gradient, -1).square().sum(1, true);
    const at::Tensor weights = squares.div(squares.mean().clamp_min(1e-30)).add_(squares.gt(0));
    rows = by_channel(input, -1).mul(weights.sqrt()).unsqueeze(0);
  }
  if (!rows.defined()) return;
  if (!sums_.defined()) sums_ = rows.new_zeros({rows.size(0), rows.size(2), rows.size(2)});
  sums_.baddbmm_(rows.transpose(1, 2), rows);
  rows_ += static_cast<double>(rows.size(1));
}

at::Tensor InputMoments::matrices(const at::Tensor& factors) const {
  if (!sums_.defined() || !sums_.sum().isfinite().is_nonzero()) return {};
  const std::int64_t columns = sums_.size(1);
  at::Tensor moments = sums_.div(rows_);
  if (factors.defined()) {
    const at::Tensor each = factors.reshape({sums_.size(0), -1, 1});
    const at::Tensor spread =
        each.expand({-1, -1, columns / each.size(1)}).reshape({-1, columns, 1});
    moments.mul_(spread).mul_(spread.transpose(1, 2));
  }
  const at::Tensor diagonal = moments.diagonal(0, 1, 2);
  const double doubt = std::min(static_cast<double>(columns) / rows_, 2.0) / 2;
  diagonal.add_(diagonal.mul(doubt)
                    .add(std::get<0>(diagonal.median(1, true)).mul(0.01))
                    .add(diagonal.mean(1, true).mul(1e-4))
                    .add(1e-20));
  return moments;
}

}  // namespace twinlens
