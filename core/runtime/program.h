// A graph made ready to run: operators resolved once, and each value's last use known.
#pragma once

#include <vector>

#include "core/runtime/kernel.h"

namespace twinlens {

struct Program {
  struct Instruction {
    std::optional<Kernel> kernel;
    std::vector<Program> regions;  // The subgraphs of a control operator, in order.
    std::vector<ValueId> last_uses;
  };

  explicit Program(const Graph& source);

  const Graph* graph;
  std::vector<Instruction> instructions;  // One for each node.
  std::vector<NodeId> schedule;           // Weight decoding is not in it: that runs on demand.
  std::vector<NodeId> unrunnable;
  std::vector<bool> blocked;  // For each value: whether it depends on an unrunnable node.
};

}  // namespace twinlens
