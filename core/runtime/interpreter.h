// Runs a prepared model one operator at a time, so that several can run in lockstep.
#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <memory>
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

  // Decoded weights are kept between samples up to `cache_bytes`; the rest are decoded at each use.
  Interpreter(const Model& model, Progress progress, std::size_t cache_bytes);
  Interpreter(Interpreter&&) noexcept;
  Interpreter& operator=(Interpreter&&) noexcept;
  ~Interpreter();

  // The nodes whose operator cannot be run. Whatever depends on them is skipped.
  const std::vector<NodeId>& unrunnable() const;
  bool can_produce(ValueId value) const;

  // A value that is stored or decoded from what is stored. Undefined if it cannot be produced.
  at::Tensor weight(ValueId value);

  // Begins a sample, from the state saved in the file.
  void start(const Sample& sample, Hooks hooks);
  // Runs the next node, or returns false at the end. Throws Error, naming the node.
  bool step();
  // After the last step. An output that could not be produced is undefined.
  std::vector<at::Tensor> outputs();

 private:
  class Machine;
  std::unique_ptr<Machine> machine_;
};

}  // namespace twinlens
