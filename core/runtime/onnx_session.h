// Runs one ONNX node with ONNX Runtime, on LibTorch's memory.
#pragma once

#include <memory>
#include <string>

#include "core/graph/onnx_call.h"
#include "core/runtime/kernel.h"

namespace twinlens {

// Keeps a session for each combination of input types. Any thread may use it.
class OnnxSessions {
 public:
  // With `is_random`, each run starts from the node's seed. With `packs_weights`, the stored inputs
  // are part of the session, which can then lay them out for the CPU once.
  explicit OnnxSessions(std::string model, bool is_random = false, bool packs_weights = false);
  ~OnnxSessions();

  // Takes a value for each of `inputs`, and returns one for each output that the node names.
  // Elements of fewer than 8 bits take a byte each, unless they are stored. Sequences, maps and
  // strings are opaque. Throws what ONNX Runtime throws.
  Stack run(const std::vector<OneNodeModel::Input>& inputs, const Stack& values) const;

  // Why ONNX Runtime cannot run the node on inputs of these types; empty if it can, or may.
  std::string refusal(const std::vector<OneNodeModel::Input>& inputs) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace twinlens
