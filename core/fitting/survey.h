// What the fitting samples show at each repair site. All of it is an estimate, which only decides
// what is tried.
#pragma once

#include "core/fitting/sample_tape.h"

namespace twinlens {

// The tensor at an activation's quantizer.
struct ActivationSurvey {
  ImportanceHistogram histogram;  // Of the tensor as the plan has scaled it.
  SquaredEffects effects;         // Of the quantizer's errors under the plan.
  // For each channel of the unscaled tensor, where only layers read it.
  at::Tensor least;
  at::Tensor most;
  at::Tensor importance;  // The sum of squared gradients at its values other than zero.
};

// A layer, in the terms of the candidate, which may have folded a batch norm into it.
struct LayerSurvey {
  SquaredEffects effects;  // Of its weight's and its bias's errors under the plan.
  double rows = 0;         // The tokens or pixels of its result.
  double input_rows = 0;
  at::Tensor input_energy;  // For each input channel, the sum of its squares.
  at::Tensor importance;    // For each output channel, the sum of its squared gradients.
  at::Tensor error;         // For each output channel, the sum of its errors.
  at::Tensor weight_error;  // The same with the input unrounded.
};

// The layers' weights under one plan, as the reference's layers take them. As many as fit are kept
// from one sample to the next.
class SurveyedWeights {
 public:
  struct Unfolded {
    at::Tensor weight;
    at::Tensor gains;  // What the candidate has folded into each output channel.
  };

  Unfolded of(NodeId layer, SampleTape& tape, RepairSites& sites, const ModelEdits& plan);

 private:
  std::map<NodeId, Unfolded> kept_;
  std::size_t kept_bytes_ = 0;
};

struct Survey {
  std::map<std::size_t, ActivationSurvey> activations;
  std::map<NodeId, LayerSurvey> layers;

  // Adds the sample that is on the tape, at the sites that `known` lacks.
  void add(SampleTape& tape, RepairSites& sites, const ModelEdits& plan, SurveyedWeights& weights,
           const Survey& known);
  // Drops what was surveyed under one plan and does not hold under the other.
  void drop_changed(const RepairSites& sites, const ModelEdits& before, const ModelEdits& after);
  // The noise that the weights make at the outputs, and that all quantizers make.
  double noise_of_weights() const;
  double noise() const;
};

// The products of a layer's inputs with each other, as compensated rounding needs them.
class InputMoments {
 public:
  // Adds the sample that is on the tape. `weight_sizes` are those of the layer's weight.
  void add(SampleTape& tape, const RepairSites& sites, NodeId layer, c10::IntArrayRef weight_sizes);

  // A matrix for each group, for inputs that are scaled by `factors` if those are defined. The
  // fewer the rows seen, the nearer it is to its diagonal. Undefined if no row was seen.
  at::Tensor matrices(const at::Tensor& factors) const;

 private:
  at::Tensor sums_;
  double rows_ = 0;
};

}  // namespace twinlens
