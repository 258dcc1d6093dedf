// Runs the reference forwards and backwards. It is in float, so it has gradients whichever
// operators the candidate uses.
#pragma once

#include <ATen/core/Generator.h>
#include "core/analysis/output_parts.h"
#include "core/analysis/padding_tracker.h"
#include "core/analysis/screen_goal.h"

namespace twinlens {

// One sample at a time: call `forward`, and then `backward`. Both throw Error where an operator has
// no gradient.
class ReferenceGradients {
 public:
  // Is given a tensor's gradient during the backward pass.
  using Listener = std::function<void(const at::Tensor&)>;
  // Is shown each tracked tensor as it is produced, and returns who is to get its gradient.
  using Watcher = std::function<Listener(ValueId, const at::Tensor&)>;

  // The model must outlive this.
  ReferenceGradients(const Model& reference, ScreenGoal goal,
                     const std::unordered_set<ValueId>& tracked, const Progress& progress);

  Interpreter& interpreter() { return run_; }

  // Returns the outputs.
  std::vector<at::Tensor> forward(const Sample& sample, std::size_t index, const Watcher& watch);

  // Tells the listeners their gradients. Probe::Error needs the candidate's outputs, and returns
  // the weighted noise in them.
  double backward(const std::vector<at::Tensor>& candidate = {});

 private:
  at::Tensor direction(const at::Tensor& ours, const at::Tensor& theirs);

  const Graph* graph_;
  ScreenGoal goal_;
  std::unordered_set<ValueId> tracked_;
  Progress progress_;
  Interpreter run_;
  PaddingTracker padding_;
  std::vector<OutputParts> parts_;
  at::Tensor anchor_;
  at::Generator generator_;
  std::vector<at::Tensor> outputs_;
};

// The sum of squares of a gradient times an error, which are first added up over each token and
// over each example.
struct SquaredEffects {
  double by_token = 0;
  double by_example = 0;
  double examples = 0;

  // `product` is the gradient times the error, element by element.
  void add(const at::Tensor& product);

  // The noise that the error makes at the outputs. The sum by example is right on average, but
  // unsteady on few examples. The one by token is steady, but misses errors that tokens share.
  double noise() const;
};

}  // namespace twinlens
