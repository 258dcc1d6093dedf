// Runs a prepared model one operator at a time, so that several can run in lockstep.
#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <memory>
#include <unordered_map>
#include <vector>

#include "core/base/progress.h"
#include "core/graph/model.h"

namespace twinlens {

class Interpreter {
 public:
  struct Hooks {
    // Each tensor as it is produced, model inputs included.
    std::function<void(ValueId, const at::Tensor&)> produced;
    // Each tensor that an operator is about to change in place.
    std::function<void(const at::Tensor&)> overwriting;
  };
  // What to compute in a node's place. It may ask the interpreter for tensors that are at hand.
  using Override = std::function<std::vector<at::Tensor>(Interpreter&)>;
  struct Overrides {
    std::unordered_map<NodeId, Override> nodes;
    std::unordered_map<ValueId, std::function<at::Tensor()>> constants;
  };

  // Decoded weights are kept between samples up to `cache_bytes`; the rest are decoded at each use.
  Interpreter(const Model& model, Progress progress, std::size_t cache_bytes);
  Interpreter(Interpreter&& other) noexcept;
  Interpreter& operator=(Interpreter&& other) noexcept;
  ~Interpreter();

  // At the same place in the same sample, but free to go its own way, also on another thread. It
  // has no hooks.
  Interpreter fork() const;

  // The nodes whose operator cannot be run. Whatever depends on them is skipped.
  const std::vector<NodeId>& unrunnable() const;
  bool can_produce(ValueId value) const;
  // A constant, or a value that is at hand. Undefined if it is neither, or no tensor.
  at::Tensor tensor(ValueId value);
  // A number, or a tensor of one, that is the same for every sample.
  std::optional<double> number(const Argument& argument);

  // Begins a sample, from the state saved in the file.
  void start(const Sample& sample, std::size_t index, Hooks hooks = {});
  void set_overrides(Overrides overrides);
  // What the next step would run; `none` at the end.
  NodeId next_node() const;
  // Runs the next node, or returns false at the end. Throws Error, naming the node.
  bool step();
  // Runs to the end. An output that could not be produced is undefined.
  std::vector<at::Tensor> finish();

  // Runs only these nodes, in this order, on the given values and on the sizes of the current
  // sample. The run in progress is not disturbed.
  std::vector<at::Tensor> evaluate(const std::vector<NodeId>& nodes,
                                   const std::vector<std::pair<ValueId, at::Tensor>>& given,
                                   const std::vector<ValueId>& wanted);

 private:
  class Machine;
  explicit Interpreter(std::unique_ptr<Machine> machine);

  std::unique_ptr<Machine> machine_;
};

}  // namespace twinlens
