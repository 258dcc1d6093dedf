// Moves a factor for each channel from an activation into the weights that read it (SmoothQuant, by
// Xiao et al., 2023). The activation's grid gets finer and the weights' coarser, so several sets of
// factors are weighed by the noise of both.
#include <algorithm>

#include "core/fitting/proposals.h"
#include "core/fitting/weight_rounding.h"

namespace twinlens {
namespace {

// One of the layers that read the activation.
struct Reader {
  NodeId layer;
  WeightFormat format;
  std::int64_t groups;
  at::Tensor weight;  // The reference's.
  at::Tensor sizes;   // The largest size of a weight, for each output and input channel.
};

class Smoothing {
 public:
  Smoothing(const ProposalBasis& basis, std::size_t index)
      : basis_(basis),
        index_(index),
        site_(basis.sites.activations.at(index)),
        survey_(basis.survey.activations.at(index)) {
    for (const NodeId layer : site_.layers) {
      const std::optional<WeightFormat> format = basis.sites.format_of(layer, basis.plan);
      const at::Tensor weight = basis.sites.reference_weight(layer);
      if (!format || !weight_importance(basis, layer, weight, {}).defined()) continue;
      readers_.push_back({layer, *format, basis.sites.layers.at(layer).groups, weight,
                          weight.abs().reshape({weight.size(0), weight.size(1), -1}).amax(2)});
    }
  }

  void propose(Proposals& proposals) const {
    constexpr double most_left = 0.8;
    if (readers_.size() != site_.layers.size()) return;
    const double before = noise_with(survey_.most.new_ones(survey_.most.sizes()));
    double lowest = most_left * before;
    at::Tensor best;
    for (const at::Tensor& factors : factors_to_try()) {
      if (const double noise = noise_with(factors); noise < lowest) {
        lowest = noise;
        best = factors;
      }
    }
    if (!best.defined()) return;
    const std::int64_t bytes =
        basis_.sites.can_fold(index_, basis_.plan) ? 0 : static_cast<std::int64_t>(best.nbytes());
    proposals.push_back(proposal_of(before - lowest, bytes, {index_}, edits_for(best)));
  }

 private:
  Grid grid_with(const at::Tensor& factors) const {
    constexpr double room = 1.25;  // Other samples may reach further.
    return site_.family.covering({room * survey_.least.mul(factors).min().item().toDouble(),
                                  room * survey_.most.mul(factors).max().item().toDouble()});
  }

  // Rounding with a step s makes a noise of s²/12.
  double noise_with(const at::Tensor& factors) const {
    const double step = grid_with(factors).scale;
    double noise = step * step * survey_.importance.div(factors.square()).sum().item().toDouble();
    for (const Reader& reader : readers_) {
      const at::Tensor peaks =
          reader.sizes.div(over_inputs(factors, reader.sizes, reader.groups)).amax(1);
      const at::Tensor steps =
          (reader.format.is_per_tensor ? peaks.max() : peaks)
              .mul(2 / (reader.format.highest_level - reader.format.lowest_level));
      const LayerSurvey& layer = basis_.survey.layers.at(reader.layer);
      const at::Tensor energy =
          over_inputs(layer.input_energy.mul(factors.square()), reader.sizes, reader.groups).sum(1);
      const auto taps =
          static_cast<double>(reader.weight.numel()) / static_cast<double>(reader.sizes.numel());
      noise += taps * steps.square().mul(layer.importance).mul(energy).sum().item().toDouble() /
               layer.input_rows;
    }
    return noise / 12;
  }

  std::vector<at::Tensor> factors_to_try() const {
    // A channel that is small on these samples may not be on others, so none counts as smaller than
    // the median one.
    const auto from_median = [](const at::Tensor& sizes) {
      return sizes.div(sizes.median().maximum(sizes.max().mul(1e-4)).clamp_min(1e-30));
    };
    const at::Tensor peaks = from_median(survey_.most.maximum(survey_.least.neg())).clamp_min(1);
    at::Tensor columns = peaks.new_zeros(peaks.sizes());
    for (const Reader& reader : readers_) {
      const at::Tensor shares = reader.format.is_per_tensor
                                    ? reader.sizes
                                    : reader.sizes.div(reader.sizes.amax(1, true).clamp_min(1e-30));
      columns = columns.maximum(
          shares.unflatten(0, {reader.groups, -1}).square().mean(1).sqrt().flatten());
    }
    columns = from_median(columns).clamp(1e-4, 4);
    std::vector<at::Tensor> all;
    for (const double strength : {0.25, 0.5, 0.75, 1.0}) {
      all.push_back(peaks.pow(-strength));
      all.push_back(columns.pow(1 - strength).mul(peaks.pow(-strength)));
    }
    // These leave all channels but the largest alone.
    for (int halvings = 1; halvings <= 8; ++halvings) {
      const double limit = std::ldexp(peaks.max().item().toDouble(), -halvings);
      if (limit >= 1) all.push_back(peaks.reciprocal().mul(limit).clamp_max(1));
    }
    return all;
  }

  ModelEdits edits_for(const at::Tensor& factors) const {
    ModelEdits edits;
    NewQuantizer& state = edits.quantizers[index_] = basis_.sites.state_of(index_, basis_.plan);
    if (state.grid) state.grid = grid_with(factors);
    // A convolution's channels come before its spatial axes.
    std::vector<std::int64_t> sizes(static_cast<std::size_t>(readers_[0].weight.dim() - 1), 1);
    sizes[0] = -1;
    state.factors = factors.reshape(sizes);
    for (const Reader& reader : readers_) {
      edits.weights[reader.layer] =
          rounded_weight(basis_.sites.ideal_weight(reader.layer, edits), reader.format);
    }
    return edits;
  }

  const ProposalBasis& basis_;
  std::size_t index_;
  const ActivationSite& site_;
  const ActivationSurvey& survey_;
  std::vector<Reader> readers_;
};

}  // namespace

void propose_smoothing(const ProposalBasis& basis, Proposals& proposals) {
  for (const std::vector<std::size_t>& unit : basis.sites.units) {
    const std::size_t index = unit[0];
    const ActivationSite& site = basis.sites.activations.at(index);
    const NewQuantizer state = basis.sites.state_of(index, basis.plan);
    // A factor passes through a ReLU, but not through a clamp.
    const ValueRange bounds = site.family.bounds.value_or(ValueRange{0, INFINITY});
    if (unit.size() > 1 || !site.feeds_only_layers(state.spares_float_readers) ||
        !basis.survey.activations.contains(index) || state.is_removed || state.factors.defined() ||
        is_wide(state.grid.value_or(Grid())) || bounds.low != 0 || std::isfinite(bounds.high) ||
        (!basis.sites.can_fold(index, basis.plan) &&
         !basis.sites.writer.can_scale_before(basis.sites.quantizer(index)))) {
      continue;
    }
    basis.progress.check();
    Smoothing(basis, index).propose(proposals);
  }
}

}  // namespace twinlens
