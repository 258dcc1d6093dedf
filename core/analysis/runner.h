// Steps a candidate, and keeps the tensors that someone will ask for after their last use.
#pragma once

#include <map>
#include <unordered_map>
#include "core/match/match.h"
#include "core/runtime/interpreter.h"

namespace twinlens {

class Runner {
 public:
  // Who asks: one watch for each purpose and each pair, module or quantizer.
  enum class Purpose : std::uint8_t { Local, Island, Quantizer };
  using Key = std::pair<Purpose, std::size_t>;

  Runner(const Graph& graph, Interpreter interpreter)
      : graph_(&graph), interpreter_(std::move(interpreter)) {}

  Interpreter& interpreter() { return interpreter_; }
  // It holds what this one does, and watches nothing.
  Runner fork() const;

  // Keeps each entry's `candidate` as it is just before its `reader` runs.
  void watch(Key key, const std::vector<SubgraphPair::Entry>& entries);
  // Those of the earliest round that has not been taken. They are undefined if it never came.
  std::vector<at::Tensor> take(Key key, std::size_t count);

  void start(const Sample& sample, std::size_t index, Interpreter::Hooks hooks = {});
  bool step();
  std::vector<at::Tensor> finish();

 private:
  using Slot = std::pair<Key, std::size_t>;

  const Graph* graph_;
  Interpreter interpreter_;
  std::unordered_multimap<NodeId, std::pair<Slot, ValueId>> watched_;
  std::multimap<Slot, at::Tensor> held_;
};

}  // namespace twinlens
