#include "core/match/skeleton.h"

#include <algorithm>

namespace twinlens {

Skeleton::Skeleton(const PreparedModel& prepared)
    : model(prepared), joints(prepared.graph().nodes.size()) {
  const Graph& graph = prepared.graph();
  std::vector<Port> origin(graph.values.size());
  std::vector<const Quantizer*> starting(graph.nodes.size());
  for (const Quantizer& quantizer : prepared.quantizers) starting[quantizer.nodes[0]] = &quantizer;

  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& current = graph.nodes[id];
    if (const Quantizer* quantizer = starting[id]) {
      for (const ValueId output : quantizer->outputs) origin[output] = origin[quantizer->input];
    }
    if (current.role != Role::Operator && current.role != Role::Input) continue;
    order.push_back(id);
    Joint& joint = joints[id];
    joint.info = describe_operator(current.op);
    joint.settings = normalised_settings(graph, current);
    for (const ValueId operand : current.operands()) {
      if (origin[operand].node != none) joint.inputs.push_back(origin[operand]);
    }
    for (const NodeId writer : current.earlier_writers) {
      if (graph.nodes[writer].role == Role::Operator) joint.inputs.push_back({writer});
    }
    for (const Port& input : joint.inputs) {
      std::vector<NodeId>& readers = joints[input.node].readers;
      if (readers.empty() || readers.back() != id) readers.push_back(id);
    }
    for (std::size_t at = 0; at < current.results.size(); ++at) {
      origin[current.results[at]] = {id, at};
    }
  }
  for (const ValueId output : graph.outputs) outputs.push_back(origin[output]);
}

const Shape* Skeleton::shape(NodeId id, std::size_t result) const {
  if (result >= node(id).results.size()) return nullptr;
  const auto& type = model.graph().values[node(id).results[result]].type;
  return type ? &type->shape : nullptr;
}

}  // namespace twinlens
