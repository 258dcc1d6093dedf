// Runs a prepared model one operator at a time, so that several can run in lockstep.
#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <memory>
#include <unordered_map>
#include <vector>

#include <unordered_set>
#include "core/base/progress.h"
#include "core/graph/model.h"

namespace twinlens {

// Runs one model on one sample at a time: call `start`, then `step` or `finish`. Each value is
// freed after its last use. The model must outlive the interpreter.
class Interpreter {
 public:
  // Callbacks that observe a run. Any may be empty.
  struct Hooks {
    // Called with each tensor as it is produced, including the model's inputs.
    std::function<void(ValueId, const at::Tensor&)> produced;
    // Called with each tensor that an operator is about to change in place.
    std::function<void(const at::Tensor&)> overwriting;
    // Called with each tensor before `produced`. If it returns a tensor, which must have the same
    // shape and type, the run goes on with that one.
    std::function<at::Tensor(ValueId, const at::Tensor&)> revise;
  };
  // Computes a node's results instead of the node's operator. It may call `tensor` to get its
  // operands.
  using Override = std::function<std::vector<at::Tensor>(Interpreter&)>;
  // Replacements for some nodes and constants, which change a run without changing the graph.
  struct Overrides {
    std::unordered_map<NodeId, Override> nodes;
    std::unordered_map<ValueId, std::function<at::Tensor()>> constants;
  };

  // Up to `cache_bytes` of decoded (for example, dequantized) weights are cached between samples.
  // The rest are decoded at each use. `progress` is checked for cancellation before each operator.
  Interpreter(const Model& model, Progress progress, std::size_t cache_bytes);
  Interpreter(Interpreter&& other) noexcept;
  Interpreter& operator=(Interpreter&& other) noexcept;
  ~Interpreter();

  // An independent copy, paused at the same node of the same sample, which may run on another
  // thread. The copy keeps the overrides and shares the weight cache, but has no hooks.
  Interpreter fork() const;

  // The nodes whose operator is unknown or not allowed. Nodes that depend on them are skipped.
  const std::vector<NodeId>& unrunnable() const;
  // Whether a run computes the value, which it does unless the value depends on an unrunnable node.
  bool can_produce(ValueId value) const;
  // The tensor of a constant, or of a value that has been computed and not yet freed. Returns an
  // undefined tensor for any other value, and for `none`.
  at::Tensor tensor(ValueId value);
  // The argument as a number, if it is a numeric literal, a constant number or a constant tensor
  // with one element.
  std::optional<double> number(const Argument& argument);

  // Begins a run on `sample`, with buffers reset to their content in the file. The sample's `index`
  // seeds the random number generator.
  void start(const Sample& sample, std::size_t index, Hooks hooks = {});
  // Replaces the overrides for all later steps.
  void set_overrides(Overrides overrides);
  // Lets autograd record later steps, from these values on, wherever the caller has not turned it
  // off. `anchor` is a zero that requires a gradient, and is added to the values that need one.
  // Steps then throw Error at an ONNX operator that has no gradient.
  void track_gradients(std::unordered_set<ValueId> values, const at::Tensor& anchor);
  // The node that the next step would run; `none` at the end of the run.
  NodeId next_node() const;
  // Runs the next node, or returns false at the end. Throws Error, naming the node.
  bool step();
  // Runs the remaining nodes, and returns the model's outputs, with numbers as scalar tensors. An
  // output that could not be produced is an undefined tensor.
  std::vector<at::Tensor> finish();

  // Runs only `nodes`, in that order, with the `given` tensors substituted, and returns the
  // `wanted` values. Other operands, such as dynamic sizes, come from the current run, which is not
  // disturbed.
  std::vector<at::Tensor> evaluate(const std::vector<NodeId>& nodes,
                                   const std::vector<std::pair<ValueId, at::Tensor>>& given,
                                   const std::vector<ValueId>& wanted);

 private:
  class Impl;
  explicit Interpreter(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace twinlens
