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

std::unordered_map<ValueId, Grid> grids_by_value(const PreparedModel& prepared) {
  std::unordered_map<ValueId, Grid> grids;
  for (const Quantizer& quantizer : prepared.quantizers) {
    if (!quantizer.grid || is_stored(quantizer.kind)) continue;
    if (quantizer.input != none || !quantizer.outputs.empty()) {
      grids.emplace(quantizer.input != none ? quantizer.input : quantizer.outputs[0],
                    *quantizer.grid);
    }
  }
  return grids;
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
  std::vector<bool> varies(graph.values.size());
  for (NodeId id = 0; id < graph.nodes.size(); ++id) trace_sources(id, varies);
  grids_ = grids_by_value(prepared);
}

// `varies` marks the values that depend on the sample's values, and gains this node's results.
void MatchGraph::trace_sources(NodeId id, std::vector<bool>& varies) {
  const Node& current = original(id);
  const bool is_varying =
      current.role != Role::ShapeArithmetic &&
      (current.is_input() || is_control_flow(current) || current.info.trait == Trait::Random ||
       !current.earlier_writers.empty() ||
       std::ranges::any_of(current.operands(), [&](ValueId operand) {
         return varies[operand] || model.graph().values[operand].is_written;
       }));
  for (const ValueId result : current.results) varies[result] = is_varying;
  MatchNode& node = nodes[id];
  node.is_fixed = !is_varying;
  node.follows_weights = is_varying && model.encodings.contains(id);
  node.follows_operators = current.is_input();
  for (const Port& input : node.inputs) {
    node.follows_weights |= nodes[input.node].follows_weights;
    node.follows_operators |= nodes[input.node].follows_operators;
  }
  if (current.onnx && current.operand("gamma") != none) node.ending = Ending::Norm;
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
  std::vector<std::size_t> result_of(nodes.size());  // What each member's result becomes.
  for (const Composite& composite : composites) {
    nodes[composite.head].function = original(composite.head).function;
    if (composite.members.size() == 1) continue;
    const MatchNode& last = nodes[composite.members.back()];
    MatchNode whole{.info = composite.info,
                    .function = original(composite.head).function,
                    .is_output = last.is_output,
                    .is_fixed = last.is_fixed,
                    .follows_weights = last.follows_weights,
                    .follows_operators = last.follows_operators,
                    .ending = composite.ending,
                    .layers = composite.layers,
                    .slices = composite.slices};
    for (const NodeId id : composite.members) {
      std::ranges::copy(nodes[id].members, std::back_inserter(whole.members));
      if (id != composite.members.back()) result_of[id] = inner_result;
    }
    for (std::size_t at = 0; at < composite.slices.size(); ++at) {
      result_of[composite.slices[at]] = at;
    }
    std::ranges::sort(whole.members);
    for (const NodeId id : whole.members) head_of[id] = composite.head;
    for (const NodeId id : composite.members) {
      std::ranges::copy_if(
          nodes[id].inputs, std::back_inserter(whole.inputs),
          [&](const Port& input) { return head_of[input.node] != composite.head; });
      nodes[id] = {};
    }
    nodes[composite.head] = std::move(whole);
  }
  std::erase_if(order, [&](NodeId id) { return head_of[id] != id; });
  std::ranges::sort(order, {}, [&](NodeId id) { return nodes[id].members.back(); });
  for (const NodeId id : order) {
    for (Port& input : nodes[id].inputs) {
      if (input.result == 0) input.result = result_of[input.node];
    }
  }
  link_readers();
}

bool MatchGraph::has_bias(NodeId id) const {
  return std::ranges::any_of(nodes[id].members, [&](NodeId member) {
    const Node& node = original(member);
    return node.operand("bias") != none || node.operand("unpacked_bias") != none ||
           node.info.canonical == "aten::addmm" || node.info.canonical == "aten::add";
  });
}

bool MatchGraph::is_idle(NodeId id) const {
  const MatchNode& node = nodes[id];
  const std::vector<ValueId>& results = original(node.members.back()).results;
  if (node.inputs.size() != 1 || node.inputs[0].operand == none || results.empty()) return false;
  const std::vector<Value>& values = model.graph().values;
  const DType dtype = dtype_of(values[results[0]]);
  return node.info.metatype == Metatype::Identity
             ? !is_training(original(id))
             : node.info.metatype == Metatype::Cast && dtype != DType::Unknown &&
                   dtype == dtype_of(values[node.inputs[0].operand]);
}

const Grid* MatchGraph::result_grid(NodeId id) const {
  const std::vector<ValueId>& results = original(nodes[id].members.back()).results;
  const auto grid = results.empty() ? grids_.end() : grids_.find(results[0]);
  if (grid == grids_.end()) return nullptr;
  const auto skips_quantizer = [&](NodeId reader) {
    return !is_quantized_dtype(dtype_of(model.graph().values[results[0]])) &&
           std::ranges::count(nodes[reader].inputs, results[0], &Port::operand) > 0;
  };
  return std::ranges::any_of(nodes[id].readers, skips_quantizer) ? nullptr : &grid->second;
}

const Shape* MatchGraph::shape(NodeId id, std::size_t result) const {
  const std::vector<ValueId>& results = original(nodes[id].members.back()).results;
  if (result >= results.size() || !nodes[id].slices.empty()) return nullptr;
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
