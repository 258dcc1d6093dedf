// Runs the reference on one sample, and keeps each repair site's tensor with its gradient.
#pragma once

#include "core/analysis/reference_gradients.h"
#include "core/fitting/repair_sites.h"

namespace twinlens {

// A tensor, and how much the outputs depend on each of its elements.
struct Taped {
  at::Tensor values;
  at::Tensor gradient;

  // Whether the sample has reached it, and the outputs depend on it.
  bool is_used() const { return values.defined() && gradient.defined() && values.numel() > 0; }
};

// The sites' tensors on one sample. No plan changes them, as they are the reference's.
struct Recording {
  std::map<NodeId, Taped> inputs;
  std::map<NodeId, Taped> results;
  std::map<ValueId, Taped> tensors;

  std::size_t bytes() const;
};

// The recordings that are small enough to keep, by sample, so that later tapes need not run again.
using KeptRecordings = std::map<std::size_t, std::shared_ptr<Recording>>;

// Where the reference has no gradients, every tensor counts the same in relation to its size.
class SampleTape {
 public:
  // The sites and `kept` must outlive this.
  SampleTape(const RepairSites& sites, const ScreenGoal& goal, KeptRecordings& kept,
             const Progress& progress);

  void record(const Sample& sample, std::size_t index);

  // A layer's input has the gradient that comes through this layer alone.
  const Taped& input_of(NodeId layer) { return current_->inputs[layer]; }
  const Taped& result_of(NodeId layer) { return current_->results[layer]; }
  // The tensor at an activation's quantizer, with the gradient that comes through that quantizer.
  Taped activation(std::size_t quantizer, const ModelEdits& plan);

  // The reference's layer on another input, with another weight in the layer's own layout.
  at::Tensor run_layer(NodeId layer, const at::Tensor& input, const at::Tensor& weight);
  // The weight of the reference's layer, with its output channels first and nothing folded in.
  at::Tensor own_weight(NodeId layer);

 private:
  Interpreter::Overrides watching_layers();
  ReferenceGradients::Listener keep(Taped& taped, const at::Tensor& tensor) const;
  void record_anew(const Sample& sample, std::size_t index);
  void record_without_gradients(const Sample& sample, std::size_t index);

  const RepairSites& sites_;
  std::unordered_set<ValueId> tracked_;
  ReferenceGradients gradients_;
  Interpreter plain_;
  bool has_gradients_;
  KeptRecordings& kept_;
  std::shared_ptr<Recording> current_;
};

}  // namespace twinlens
