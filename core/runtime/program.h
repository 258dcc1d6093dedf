// A graph made ready to run: operators resolved once, and each value's last use known.
#pragma once

#include <optional>
#include <vector>

#include "core/runtime/kernel.h"

namespace twinlens {

struct Program {
  struct Instruction {
    std::optional<Kernel> kernel;  // Absent for inputs and control flow.
    DType autocast = DType::Unknown;
    NodeId loop_start = none;  // For the node that ends a loop.
    std::vector<ValueId> last_uses;
  };

  explicit Program(const Graph& graph);

  std::vector<Instruction> instructions;  // One for each node.
  std::vector<NodeId> schedule;           // Weight decoding is not in it: that runs on demand.
  std::vector<NodeId> unrunnable;
  std::vector<bool> blocked;  // For each value: whether it depends on an unrunnable node.
  std::vector<ValueId> written;
};

}  // namespace twinlens
