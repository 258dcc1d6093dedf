#include "core/match/skeleton.h"

#include <algorithm>
#include <numeric>

namespace twinlens {
namespace {

std::size_t settings_hash(const Graph& graph, const Node& node) {
  std::size_t hash = 0;
  for (const Setting& setting : normalised_settings(graph, node)) {
    hash = (hash * 31) + hash_of(setting.value);
  }
  return hash;
}

// However it is spelled, a product with a weight is a linear layer.
bool is_linear_layer(const PreparedModel& model, NodeId id) {
  const OperatorInfo& info = model.graph().nodes[id].info;
  return (info.metatype == Metatype::Matmul || info.canonical == "aten::addmm") &&
         model.encodings.contains(id);
}

}  // namespace

Skeleton::Skeleton(const PreparedModel& prepared)
    : model(prepared), joints(prepared.graph().nodes.size()), joint_of(joints.size()) {
  const Graph& graph = prepared.graph();
  std::iota(joint_of.begin(), joint_of.end(), 0);
  std::vector<Port> origin(graph.values.size());
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& current = graph.nodes[id];
    if (current.role == Role::Quantizer && !current.results.empty()) {
      origin[current.results[0]] = origin[current.operands().at(0)];
    }
    if (current.role != Role::Operator && current.role != Role::Input) continue;
    order.push_back(id);
    Joint& joint = joints[id] = {
        .info = current.info, .members = {id}, .settings = settings_hash(graph, current)};
    if (is_linear_layer(prepared, id)) joint.info.canonical = "aten::linear";
    for (const ValueId operand : current.operands()) {
      if (origin[operand].node != none) {
        joint.inputs.push_back({origin[operand].node, origin[operand].result, id, operand});
      }
    }
    for (const NodeId writer : current.earlier_writers) {
      if (graph.nodes[writer].role == Role::Operator) joint.inputs.push_back({writer, 0, id});
    }
    for (std::size_t at = 0; at < current.results.size(); ++at) {
      origin[current.results[at]] = {id, at};
    }
  }
  for (const ValueId output : graph.outputs) {
    outputs.push_back(origin[output]);
    if (origin[output].node != none) joints[origin[output].node].is_output = true;
  }
  link_readers();
}

void Skeleton::link_readers() {
  for (const NodeId id : order) joints[id].readers.clear();
  for (const NodeId id : order) {
    for (Port& input : joints[id].inputs) {
      std::vector<NodeId>& readers = joints[input.node = joint_of[input.node]].readers;
      if (readers.empty() || readers.back() != id) readers.push_back(id);
    }
  }
  for (Port& output : outputs) {
    if (output.node != none) output.node = joint_of[output.node];
  }
}

void Skeleton::contract(const std::vector<Composite>& composites) {
  for (const Composite& composite : composites) {
    joints[composite.head].function = node(composite.head).function;
    if (composite.members.size() == 1) continue;
    Joint whole{.info = composite.info,
                .function = node(composite.head).function,
                .members = composite.members,
                .is_output = joints[composite.members.back()].is_output};
    for (const NodeId id : composite.members) joint_of[id] = composite.head;
    for (const NodeId id : composite.members) {
      for (const Port& input : joints[id].inputs) {
        if (joint_of[input.node] != composite.head) whole.inputs.push_back(input);
      }
      joints[id] = {};
    }
    joints[composite.head] = std::move(whole);
  }
  std::erase_if(order, [&](NodeId id) { return joint_of[id] != id; });
  std::ranges::sort(order, {}, [&](NodeId id) { return joints[id].members.back(); });
  link_readers();
}

const Shape* Skeleton::shape(NodeId id, std::size_t result) const {
  const std::vector<ValueId>& results = node(joints[id].members.back()).results;
  if (result >= results.size()) return nullptr;
  const auto& type = model.graph().values[results[result]].type;
  return type && type->has_shape ? &type->shape : nullptr;
}

NodeId Skeleton::sole_reader(NodeId id) const {
  const Joint& joint = joints[id];
  if (joint.is_output || joint.readers.size() != 1 || is_static_kernel(node(id))) return none;
  const auto is_direct = [&](const Port& input) {
    return input.node != id ||
           (input.operand != none &&
            model.graph().values[input.operand].producer == joint.members.back());
  };
  return std::ranges::all_of(joints[joint.readers[0]].inputs, is_direct) ? joint.readers[0] : none;
}

const Fingerprint* Skeleton::fingerprint(NodeId id) const {
  const auto found = model.fingerprints.find(id);
  return found == model.fingerprints.end() ? nullptr : &found->second;
}

}  // namespace twinlens
