#include "core/runtime/program.h"

#include <algorithm>

namespace twinlens {
namespace {

// A view relies on the memory layouts of the device that the model was exported on, and the CPU's
// kernels may give others. A reshape has the same values in any layout, but it may copy them, so it
// stands in only where nothing writes to them.
void free_from_layout(const Graph& graph, const Node& node, Kernel& kernel) {
  const bool is_view = node.op == "aten::view" || node.op == "aten::_unsafe_view";
  if ((!is_view && node.op != "aten::view_as") || !node.overload.empty() ||
      std::ranges::any_of(node.results, [&](ValueId id) { return graph.values[id].is_written; })) {
    return;
  }
  if (auto reshape = find_kernel({.op = is_view ? "aten::reshape" : "aten::reshape_as"})) {
    kernel.call = std::move(reshape->call);
  }
}

// Fills in each node's instruction. Returns, for each node, whether it lacks a kernel.
std::vector<bool> resolve(const Graph& graph, Program& program) {
  std::vector<bool> unrunnable(graph.nodes.size());
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    Program::Instruction& instruction = program.instructions[id];
    if (node.op == loop_operator) instruction.loop_start = graph.start_of(node);
    if (node.role == Role::Dead || node.is_input() || is_control_flow(node)) continue;
    instruction.kernel = find_kernel(node);
    if (instruction.kernel) free_from_layout(graph, node, *instruction.kernel);
    unrunnable[id] = !instruction.kernel;
    if (unrunnable[id]) program.unrunnable.push_back(id);
    for (const Region* region : graph.regions_of(node)) {
      if (!region->autocast) continue;
      instruction.autocast = *region->autocast;
      break;
    }
  }
  return unrunnable;
}

// Marks the nodes that depend on skipped nodes as skipped. If a loop's end is skipped, so is the
// whole loop, and the function returns true to ask for another pass.
bool propagate_skips(const Graph& graph, std::vector<bool>& skipped, Program& program) {
  bool again = false;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    skipped[id] =
        skipped[id] ||
        std::ranges::any_of(graph.needs(node),
                            [&](ValueId value) { return program.blocked[value]; }) ||
        std::ranges::any_of(node.earlier_writers, [&](NodeId writer) { return skipped[writer]; });
    for (const ValueId result : node.results) program.blocked[result] = skipped[id];
    const NodeId start = program.instructions[id].loop_start;
    if (start == none || !skipped[id] || skipped[start]) continue;
    std::fill(skipped.begin() + static_cast<std::ptrdiff_t>(start),
              skipped.begin() + static_cast<std::ptrdiff_t>(id), true);
    again = true;
  }
  return again;
}

// If a skipped node would have written in place, any output that is written in place may be wrong.
// Marks those outputs as blocked.
void block_unfinished_outputs(const Graph& graph, const std::vector<bool>& skipped,
                              Program& program) {
  bool write_skipped = false;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    write_skipped |= skipped[id] && node.role != Role::Dead && node.writes_in_place();
  }
  for (const ValueId output : graph.outputs) {
    if (write_skipped && graph.values[output].is_written) program.blocked[output] = true;
  }
}

void find_last_uses(const Graph& graph, Program& program) {
  std::vector<NodeId> last_use(graph.values.size(), none);
  for (const NodeId id : program.schedule) {
    for (const ValueId value : graph.needs(graph.nodes[id])) last_use[value] = id;
    for (const ValueId value : graph.nodes[id].results) last_use[value] = id;
    // A value from before a loop is read in every iteration, so it lives until the loop ends.
    const NodeId start = program.instructions[id].loop_start;
    for (NodeId inner = start; inner < id; ++inner) {
      for (const ValueId value : graph.needs(graph.nodes[inner])) {
        if (graph.values[value].is_stored() || graph.values[value].producer < start) {
          last_use[value] = id;
        }
      }
    }
  }
  for (const ValueId output : graph.outputs) last_use[output] = none;
  for (ValueId value = 0; value < last_use.size(); ++value) {
    // Sizes cost nothing to keep, and `Interpreter::evaluate` may need them.
    const NodeId producer = graph.values[value].producer;
    const bool is_size =
        producer != none && (graph.nodes[producer].role == Role::ShapeArithmetic ||
                             (graph.nodes[producer].is_input() && !graph.values[value].type));
    if (last_use[value] != none && !is_size) {
      program.instructions[last_use[value]].last_uses.push_back(value);
    }
  }
}

}  // namespace

Program::Program(const Graph& graph)
    : instructions(graph.nodes.size()), blocked(graph.values.size()) {
  std::vector<bool> skipped = resolve(graph, *this);
  while (!unrunnable.empty() && propagate_skips(graph, skipped, *this)) {
  }
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Role role = graph.nodes[id].role;
    if (!skipped[id] && role != Role::Dead && role != Role::WeightDecoding) schedule.push_back(id);
  }
  block_unfinished_outputs(graph, skipped, *this);
  find_last_uses(graph, *this);
  for (ValueId value = 0; value < graph.values.size(); ++value) {
    if (graph.values[value].is_written) written.push_back(value);
  }
}

}  // namespace twinlens
