#include "core/match/match_graph.h"

#include <algorithm>
#include <numeric>

namespace twinlens {
namespace {

std::size_t hash_settings(const Graph& graph, const Node& node) {
  std::size_t hash = 0;
  for (const Setting& setting : normalised_settings(graph, node)) {
    hash = (hash * 31) + hash_of(setting.value);
  }
  return hash;
}

// A matrix product with a weight is a linear layer, whichever operator spells it.
bool is_linear_layer(const PreparedModel& model, NodeId id) {
  const OperatorInfo& info = model.graph().nodes[id].info;
  return (info.metatype == Metatype::Matmul || info.canonical == "aten::addmm") &&
         model.encodings.contains(id);
}

}  // namespace

MatchGraph::MatchGraph(const PreparedModel& prepared)
    : model(prepared), nodes(prepared.graph().nodes.size()), head_of(nodes.size()) {
  const Graph& graph = prepared.graph();
  std::iota(head_of.begin(), head_of.end(), 0);
  std::vector<Port> origin(graph.values.size());
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& current = graph.nodes[id];
    if (current.role == Role::Quantizer && !current.results.empty()) {
      origin[current.results[0]] = origin[current.operands().at(0)];
    }
    if (current.role != Role::Operator && current.role != Role::Input) continue;
    order.push_back(id);
    MatchNode& node = nodes[id] = {
        .info = current.info, .members = {id}, .settings_hash = hash_settings(graph, current)};
    if (is_linear_layer(prepared, id)) node.info.canonical = "aten::linear";
    for (const ValueId operand : current.operands()) {
      if (origin[operand].node != none) {
        node.inputs.push_back({origin[operand].node, origin[operand].result, id, operand});
      }
    }
    for (const NodeId writer : current.earlier_writers) {
      if (graph.nodes[writer].role == Role::Operator) node.inputs.push_back({writer, 0, id});
    }
    for (std::size_t at = 0; at < current.results.size(); ++at) {
      origin[current.results[at]] = {id, at};
    }
  }
  find_ends(origin);
  link_readers();
}

// Fills in `outputs` and `updates`, given the port that each value comes from.
void MatchGraph::find_ends(const std::vector<Port>& origin) {
  const Graph& graph = model.graph();
  const auto add = [&](std::vector<Port>& ends, const Port& port) {
    ends.push_back(port);
    if (port.node != none) nodes[port.node].is_output = true;
  };
  for (const ValueId output : graph.outputs) add(outputs, origin[output]);
  for (const StateUpdate& update : graph.state_updates) {
    if (update.content != none) {
      add(updates, origin[update.content]);
    } else {
      add(updates,
          graph.nodes[update.writer].role == Role::Operator ? Port{update.writer} : Port());
    }
  }
}

void MatchGraph::link_readers() {
  for (const NodeId id : order) nodes[id].readers.clear();
  for (const NodeId id : order) {
    for (Port& input : nodes[id].inputs) {
      std::vector<NodeId>& readers = nodes[input.node = head_of[input.node]].readers;
      if (readers.empty() || readers.back() != id) readers.push_back(id);
    }
  }
  for (std::vector<Port>* ends : {&outputs, &updates}) {
    for (Port& port : *ends) {
      if (port.node != none) port.node = head_of[port.node];
    }
  }
}

void MatchGraph::merge(const std::vector<Composite>& composites) {
  for (const Composite& composite : composites) {
    nodes[composite.head].function = original(composite.head).function;
    if (composite.members.size() == 1) continue;
    MatchNode whole{.info = composite.info,
                    .function = original(composite.head).function,
                    .members = composite.members,
                    .is_output = nodes[composite.members.back()].is_output};
    for (const NodeId id : composite.members) head_of[id] = composite.head;
    for (const NodeId id : composite.members) {
      for (const Port& input : nodes[id].inputs) {
        if (head_of[input.node] != composite.head) whole.inputs.push_back(input);
      }
      nodes[id] = {};
    }
    nodes[composite.head] = std::move(whole);
  }
  std::erase_if(order, [&](NodeId id) { return head_of[id] != id; });
  std::ranges::sort(order, {}, [&](NodeId id) { return nodes[id].members.back(); });
  link_readers();
}

const Shape* MatchGraph::shape(NodeId id, std::size_t result) const {
  const std::vector<ValueId>& results = original(nodes[id].members.back()).results;
  if (result >= results.size()) return nullptr;
  const auto& type = model.graph().values[results[result]].type;
  return type && type->has_shape ? &type->shape : nullptr;
}

NodeId MatchGraph::sole_reader(NodeId id) const {
  const MatchNode& node = nodes[id];
  if (node.is_output || node.readers.size() != 1 || is_static_kernel(original(id))) return none;
  const auto is_direct = [&](const Port& input) {
    return input.node != id ||
           (input.operand != none &&
            model.graph().values[input.operand].producer == node.members.back());
  };
  return std::ranges::all_of(nodes[node.readers[0]].inputs, is_direct) ? node.readers[0] : none;
}

const Fingerprint* MatchGraph::fingerprint(NodeId id) const {
  const auto found = model.fingerprints.find(id);
  return found == model.fingerprints.end() ? nullptr : &found->second;
}

}  // namespace twinlens
