// The execution plan that the interpreter works out once for a graph.
#pragma once

#include <optional>
#include <vector>

#include "core/runtime/kernel.h"

namespace twinlens {

// Says which nodes run, with which kernels, and when each value can be freed.
struct Program {
  // How to run one node.
  struct Instruction {
    std::optional<Kernel> kernel;     // Absent for inputs, control flow, dead and unrunnable nodes.
    DType autocast = DType::Unknown;  // The autocast type; Unknown if autocast is off.
    NodeId loop_start = none;         // If the node ends a loop: the node that starts the loop.
    std::vector<ValueId> last_uses;   // The values to free after this node.
  };

  explicit Program(const Graph& graph);

  std::vector<Instruction> instructions;  // One for each node.
  // The nodes to run, in order. Weight decoding is left out, since it runs on demand.
  std::vector<NodeId> schedule;
  std::vector<NodeId> unrunnable;  // The nodes that have no kernel.
  std::vector<bool> blocked;       // For each value: whether it depends on an unrunnable node.
  std::vector<ValueId> written;    // The values that some operator changes in place.
};

}  // namespace twinlens
