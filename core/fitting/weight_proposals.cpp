#include <algorithm>
#include <cmath>

#include "core/fitting/proposals.h"
#include "core/fitting/weight_rounding.h"

namespace twinlens {
namespace {

// The bytes of a weight's levels.
std::int64_t bytes_in(const WeightFormat& format, std::int64_t elements) {
  return elements *
         static_cast<std::int64_t>(
             std::ceil(std::log2(format.highest_level - format.lowest_level + 1))) /
         8;
}

double effects_of(const ProposalBasis& basis, NodeId layer) {
  const auto found = basis.survey.layers.find(layer);
  return found == basis.survey.layers.end() ? 0 : found->second.effects.noise();
}

// The share of the layer's noise that is left with this weight.
double share_left(const ProposalBasis& basis, NodeId layer, const NewWeight& weight) {
  const at::Tensor exact = basis.sites.reference_weight(layer);
  const at::Tensor importance = weight_importance(basis, layer, exact, {});
  const auto noise_under = [&](const ModelEdits& plan) {
    const at::Tensor squares = basis.sites.actual_weight(layer, plan).sub(exact).square_();
    return (importance.defined() ? squares.mul_(importance) : squares).sum().item().toDouble();
  };
  return noise_under({basis.plan.quantizers, {{layer, weight}}}) / noise_under(basis.plan);
}

void add_weight(const ProposalBasis& basis, NodeId layer, NewWeight weight, double left,
                std::int64_t bytes, Proposals& proposals) {
  proposals.push_back(proposal_of(effects_of(basis, layer) * (1 - left), bytes,
                                  {basis.sites.layers.at(layer).quantizer},
                                  {.weights = {{layer, std::move(weight)}}}));
}

// Proposes the weight rounded to its nearest levels, if that leaves less than this share of noise.
void try_format(const ProposalBasis& basis, NodeId layer, const WeightFormat& format, bool searches,
                double most_left, std::int64_t bytes, Proposals& proposals) {
  basis.progress.check();
  const at::Tensor ideal = basis.sites.ideal_weight(layer, basis.plan);
  NewWeight weight = rounded_weight(
      ideal, format,
      searches
          ? weight_importance(basis, layer, ideal, basis.sites.input_factors(layer, basis.plan))
          : at::Tensor());
  if (const double left = share_left(basis, layer, weight); left < most_left) {
    add_weight(basis, layer, std::move(weight), left, bytes, proposals);
  }
}

// Puts a layer into float, with the reference's own bias, and returns the bytes that this adds.
std::int64_t into_float(const ProposalBasis& basis, NodeId layer, const WeightFormat& format,
                        ModelEdits& edits) {
  const at::Tensor ideal = basis.sites.ideal_weight(layer, basis.plan);
  edits.weights[layer] = {.floats = ideal};
  if (format.has_bias) edits.biases[layer] = basis.sites.reference_bias(layer);
  return (ideal.numel() * static_cast<std::int64_t>(c10::elementSize(format.scale_type))) -
         bytes_in(format, ideal.numel());
}

}  // namespace

at::Tensor weight_importance(const ProposalBasis& basis, NodeId layer, const at::Tensor& weight,
                             const at::Tensor& factors) {
  const auto found = basis.survey.layers.find(layer);
  if (found == basis.survey.layers.end() || !found->second.input_energy.defined()) return {};
  const LayerSurvey& survey = found->second;
  const at::Tensor energy = survey.input_energy.div(survey.input_rows);
  return over_inputs(factors.defined() ? energy.mul(factors.square()) : energy, weight,
                     basis.sites.layers.at(layer).groups)
      .mul(over_outputs(survey.importance, weight));
}

void propose_weight_ranges(const ProposalBasis& basis, bool searches, Proposals& proposals) {
  for (const auto& [layer, site] : basis.sites.layers) {
    if (!basis.plan.weights.contains(layer)) {
      try_format(basis, layer, site.format, searches, searches ? 0.85 : 0.5, 0, proposals);
    }
  }
}

void propose_per_channel(const ProposalBasis& basis, Proposals& proposals) {
  constexpr std::int64_t bytes_for_a_channel = 5;
  for (const auto& [layer, site] : basis.sites.layers) {
    std::optional<WeightFormat> format = basis.sites.format_of(layer, basis.plan);
    if (!format || !format->can_be_per_channel) continue;
    format->is_per_tensor = format->can_be_per_channel = false;
    try_format(basis, layer, *format, false, 0.85,
               bytes_for_a_channel * basis.sites.reference_weight(layer).size(0), proposals);
  }
}

void propose_rounding(const ProposalBasis& basis, NodeId layer, const InputMoments& moments,
                      Proposals& proposals) {
  constexpr double usual_share_left = 0.5;
  basis.progress.check();
  const at::Tensor matrices = moments.matrices(basis.sites.input_factors(layer, basis.plan));
  const std::optional<WeightFormat> format = basis.sites.format_of(layer, basis.plan);
  if (!matrices.defined() || !format) return;
  add_weight(basis, layer,
             compensated_weight(basis.sites.ideal_weight(layer, basis.plan), *format, matrices),
             usual_share_left, 0, proposals);
}

void propose_biases(const ProposalBasis& basis, Proposals& proposals) {
  for (const auto& [layer, survey] : basis.survey.layers) {
    if (!survey.error.defined()) continue;
    const at::Tensor bias = basis.sites.reference_bias(layer).sub(survey.error.div(survey.rows));
    const double gain = bias.sub(basis.sites.actual_bias(layer, basis.plan))
                            .square()
                            .mul(survey.importance)
                            .sum()
                            .item()
                            .toDouble();
    proposals.push_back(proposal_of(gain, 0, {basis.sites.layers.at(layer).quantizer},
                                    {.biases = {{layer, bias}}}));
  }
}

void propose_wide_weights(const ProposalBasis& basis, Proposals& proposals) {
  for (const auto& [layer, site] : basis.sites.layers) {
    const std::optional<WeightFormat> format = basis.sites.format_of(layer, basis.plan);
    if (!format || !format->can_be_raised) continue;
    basis.progress.check();
    const at::Tensor ideal = basis.sites.ideal_weight(layer, basis.plan);
    ModelEdits edits{.weights = {{layer, rounded_weight(ideal, format->raised())}}};
    // A corrected bias made up for the errors of the narrow weight.
    if (basis.plan.biases.contains(layer)) edits.biases[layer] = basis.sites.reference_bias(layer);
    proposals.push_back(proposal_of(effects_of(basis, layer),
                                    ideal.numel() - bytes_in(*format, ideal.numel()),
                                    {site.quantizer}, std::move(edits)));
  }
}

// The layers that read one quantizer go into float together, so that it can go too.
void propose_float_layers(const ProposalBasis& basis, Proposals& proposals) {
  for (const auto& [first, site] : basis.sites.layers) {
    const std::size_t input = site.input_quantizer;
    const std::vector<NodeId> layers =
        input == none ? std::vector{first} : basis.sites.activations.at(input).layers;
    if (first != layers[0]) continue;
    Proposal proposal;
    ModelEdits edits;
    for (const NodeId layer : layers) {
      const std::optional<WeightFormat> format = basis.sites.format_of(layer, basis.plan);
      if (!format || !format->can_be_float) continue;
      proposal.bytes += into_float(basis, layer, *format, edits);
      proposal.gain += effects_of(basis, layer);
      proposal.quantizers.push_back(basis.sites.layers.at(layer).quantizer);
    }
    if (edits.weights.size() == layers.size() && basis.survey.activations.contains(input)) {
      (edits.quantizers[input] = basis.sites.state_of(input, basis.plan)).is_removed = true;
      proposal.gain += basis.survey.activations.at(input).effects.noise();
    }
    if (!edits.weights.empty()) {
      proposals.push_back(
          proposal_of(proposal.gain, proposal.bytes, proposal.quantizers, std::move(edits)));
    }
  }
}

}  // namespace twinlens
