// Runs a candidate step by step, and keeps chosen tensors beyond their last use.
#pragma once

#include <map>
#include <unordered_map>

#include "core/match/match.h"
#include "core/runtime/interpreter.h"

namespace twinlens {

// An interpreter, with the tensors that it was asked to hold until someone takes them.
class WatchedRun {
 public:
  // What tensors are held for: a local error, a substitute's inputs, the input of a quantizer that
  // is measured or skipped, or the levels of one that a substitute keeps.
  enum class Purpose : std::uint8_t { Local, Substitute, Quantizer, Skipped, Levels };
  // A purpose, and the index of the pair, module or quantizer that it is for.
  using Key = std::pair<Purpose, std::size_t>;

  // The graph must be the interpreter's, and must outlive this.
  WatchedRun(const Graph& graph, Interpreter interpreter)
      : graph_(&graph), interpreter_(std::move(interpreter)) {}

  Interpreter& interpreter() { return interpreter_; }

  // A copy at the same step, which holds the same tensors but watches for no more.
  WatchedRun fork() const;

  // From now on, holds each entry's `candidate` value as it is just before its `reader` runs.
  void watch(Key key, const std::vector<SubgraphPair::Entry>& entries);

  // Hands over the first `count` tensors held under this key; in a loop, those of the earliest
  // round. A tensor that was never produced is undefined.
  std::vector<at::Tensor> take(Key key, std::size_t count);

  // Remembers that `narrow` is `wide` cast to 16 bits. A substitute that reads it gets `wide`, so
  // that nothing is rounded between two layers in float32.
  void remember_wide(const at::Tensor& narrow, const at::Tensor& wide);

  // As the interpreter's functions of the same names.
  void start(const Sample& sample, std::size_t index, Interpreter::Hooks hooks = {});
  bool step();
  std::vector<at::Tensor> finish();

 private:
  struct Widened {
    at::Tensor narrow;
    std::int64_t version = 0;  // Tells whether `narrow` has been changed in place since.
    at::Tensor wide;
  };

  at::Tensor widest(const at::Tensor& tensor) const;

  using Slot = std::pair<Key, std::size_t>;

  const Graph* graph_;
  Interpreter interpreter_;
  std::unordered_multimap<NodeId, std::pair<Slot, ValueId>> watched_;
  std::multimap<Slot, at::Tensor> held_;
  std::vector<Widened> widened_;
};

}  // namespace twinlens
