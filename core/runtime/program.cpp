#include "core/runtime/program.h"

#include <algorithm>

namespace twinlens {
namespace {

// How many subgraphs the control operator takes; 0 for any other operator.
std::size_t regions_of(std::string_view op) {
  if (op == "higher_order::cond" || op == "higher_order::while_loop") return 2;
  return op == "higher_order::wrap_with_set_grad_enabled" ? 1 : 0;
}

bool resolve(const Node& node, Program::Instruction& instruction) {
  if (node.is_input()) return true;
  instruction.kernel = find_kernel(node);
  if (instruction.kernel) return true;
  for (const NamedArgument& named : node.arguments) {
    if (const auto* subgraph = named.argument.get<Argument::Subgraph>()) {
      instruction.regions.emplace_back(**subgraph);
    }
  }
  return !instruction.regions.empty() && instruction.regions.size() == regions_of(node.op) &&
         std::ranges::all_of(instruction.regions,
                             [](const Program& region) { return region.unrunnable.empty(); });
}

}  // namespace

Program::Program(const Graph& source)
    : graph(&source), instructions(source.nodes.size()), blocked(source.values.size()) {
  std::vector<bool> skipped(source.nodes.size());
  std::vector<NodeId> last_use(source.values.size(), none);
  for (NodeId id = 0; id < source.nodes.size(); ++id) {
    const Node& node = source.nodes[id];
    if (node.role == Role::Dead) continue;
    const std::vector<ValueId> operands = node.operands();
    const bool runnable = resolve(node, instructions[id]);
    if (!runnable) unrunnable.push_back(id);
    skipped[id] = !runnable ||
                  std::ranges::any_of(operands, [&](ValueId value) { return blocked[value]; }) ||
                  std::ranges::any_of(node.earlier_writers, [&](NodeId n) { return skipped[n]; });
    for (const ValueId result : node.results) blocked[result] = skipped[id];
    if (skipped[id] || node.role == Role::WeightDecoding) continue;
    schedule.push_back(id);
    for (const ValueId value : operands) last_use[value] = id;
    for (const ValueId value : node.results) last_use[value] = id;
  }

  // An output that a skipped node should have changed in place is not the model's output.
  bool write_skipped = false;
  for (NodeId id = 0; id < source.nodes.size(); ++id) {
    write_skipped |=
        skipped[id] && std::ranges::any_of(source.nodes[id].arguments, &NamedArgument::is_written);
  }
  for (const ValueId output : source.outputs) {
    if (output == none) continue;
    last_use[output] = none;
    if (write_skipped && source.values[output].is_written) blocked[output] = true;
  }
  for (ValueId value = 0; value < last_use.size(); ++value) {
    if (last_use[value] != none) instructions[last_use[value]].last_uses.push_back(value);
  }
}

}  // namespace twinlens
