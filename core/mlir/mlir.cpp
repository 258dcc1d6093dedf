#include "core/mlir/mlir.h"

#include <fmt/format.h>
#include <algorithm>
#include "core/mlir/function_writer.h"
#include "core/mlir/syntax.h"

namespace twinlens::mlir {
namespace {

constexpr std::size_t bytes_at_once = std::size_t{1} << 20U;

// The chosen nodes and, transitively, the producers of those operands that `wanted` accepts. Input
// nodes are left out.
std::vector<NodeId> with_dependencies(const Graph& graph, std::vector<bool> chosen,
                                      const std::function<bool(const Node&, ValueId)>& wanted) {
  std::vector<NodeId> nodes;
  for (NodeId id = graph.nodes.size(); id-- > 0;) {
    const Node& node = graph.nodes[id];
    if (!chosen[id] || node.is_input()) continue;
    nodes.push_back(id);
    for (const ValueId operand : node.passed_operands()) {
      const NodeId producer = graph.values[operand].producer;
      if (producer != none && wanted(node, operand)) chosen[producer] = true;
    }
  }
  std::ranges::reverse(nodes);
  return nodes;
}

std::vector<NodeId> whole_model(const Model& model) {
  const Graph& graph = model.graph;
  std::vector<bool> chosen(graph.nodes.size());
  for (NodeId id = 0; id < chosen.size(); ++id) {
    chosen[id] = graph.nodes[id].role != Role::Dead && graph.nodes[id].role != Role::WeightDecoding;
  }
  const auto choose = [&](ValueId id) {
    if (graph.values[id].producer != none) chosen[graph.values[id].producer] = true;
  };
  for (const ValueId output : graph.tensor_outputs()) choose(output);
  for (const StateUpdate& update : graph.state_updates) {
    if (update.content != none) choose(update.content);
  }
  // A write that no output shows still changes an input or a buffer.
  for (NodeId id = 0; id < chosen.size(); ++id) {
    if (graph.nodes[id].writes_in_place()) {
      chosen[id] = true;
    }
  }
  return with_dependencies(graph, chosen, [](const Node&, ValueId) { return true; });
}

std::vector<NodeId> part_of(const Graph& graph, const std::vector<NodeId>& part) {
  std::vector<bool> chosen(graph.nodes.size());
  for (const NodeId id : part) chosen[id] = true;
  return with_dependencies(graph, chosen, [&](const Node& reader, ValueId id) {
    const Value& value = graph.values[id];
    const Node& producer = graph.nodes[value.producer];
    // Include size arithmetic, so that its results get their true types. A size that is read from a
    // tensor becomes a parameter instead.
    const bool is_arithmetic = !value.type && !producer.op.starts_with("aten::sym_");
    return value.is_constant || is_arithmetic || producer.op == loop_start_operator ||
           (is_control_flow(reader) && producer.region != reader.region);
  });
}

// The results of a part of the graph: the model outputs that it produces, and its non-constant
// tensors that are read outside it.
Argument::List results_of(const Graph& graph, Nodes nodes) {
  const Readers readers = find_readers(graph);
  const auto is_outside = [&](NodeId id) {
    return !std::ranges::binary_search(nodes, id) && graph.nodes[id].role != Role::Dead &&
           graph.nodes[id].role != Role::Assertion;
  };
  Argument::List results;
  for (const NodeId node : nodes) {
    for (const ValueId id : graph.nodes[node].results) {
      const Value& value = graph.values[id];
      if ((value.type && std::ranges::count(graph.outputs, id) > 0) ||
          (value.type && !value.is_constant && std::ranges::any_of(readers[id], is_outside))) {
        results.emplace_back().content = ValueRef{id};
      }
    }
  }
  return results;
}

void write_resource(const StoredTensor& tensor, const Sink& sink, const Progress& progress) {
  const Bytes bytes = dense_bytes(tensor);
  sink("\"0x40000000");  // A resource starts with its alignment: 64, in little-endian.
  std::string digits;
  for (std::size_t start = 0; start < bytes.view.size(); start += bytes_at_once) {
    progress.check();
    const std::string_view piece = bytes.view.substr(start, bytes_at_once);
    digits.resize(2 * piece.size());
    for (std::size_t at = 0; const char byte : piece) {
      digits[at++] = "0123456789ABCDEF"[static_cast<unsigned char>(byte) / 16];
      digits[at++] = "0123456789ABCDEF"[static_cast<unsigned char>(byte) % 16];
    }
    sink(digits);
  }
  sink("\"");
}

void write_resources(const MlirModule& module, const Sink& sink) {
  sink("\n{-#\n  dialect_resources: {\n    builtin: {");
  for (const ValueId id : module.resources) {
    sink((id == *module.resources.begin() ? "\n      " : ",\n      ") + resource_name(id) + ": ");
    write_resource(module.model.state.at(id), sink, module.progress);
  }
  sink("\n    }\n  }\n#-}\n");
}

}  // namespace

Signature write_mlir(const Model& model, const std::optional<std::vector<NodeId>>& part,
                     bool weights_as_arguments, const Sink& sink, const Progress& progress) {
  const Graph& graph = model.graph;
  const std::vector<NodeId> nodes = part ? part_of(graph, *part) : whole_model(model);
  Argument::List results;
  for (const ValueId output : graph.tensor_outputs()) {
    results.emplace_back().content = ValueRef{output};
  }
  if (part) results = results_of(graph, nodes);

  const auto is_changed = [&](ValueId id) {
    if (!part && graph.returned_content(id) != none) return true;
    return graph.values[id].is_written && (!part || graph.values[id].is_stored());
  };
  // Stored tensors come before the inputs, as in torch.export's signatures.
  std::vector<ValueId> parameters = FunctionWriter::free_values(graph, nodes, results);
  for (const auto& [target, content, writer] : graph.state_updates) {
    if (!part && content != none && std::ranges::count(parameters, target) == 0) {
      parameters.push_back(target);
    }
  }
  std::erase_if(parameters, [&](ValueId id) {
    return graph.values[id].is_stored()
               ? model.state.at(id).boxed || (!weights_as_arguments && !is_changed(id))
               : !part;
  });
  std::ranges::stable_partition(parameters,
                                [&](ValueId id) { return graph.values[id].is_stored(); });
  if (!part) parameters.insert(parameters.end(), graph.inputs.begin(), graph.inputs.end());

  MlirModule module{model, progress};
  FunctionWriter main(module,
                      part && !nodes.empty()
                          ? FunctionWriter::controls_around(graph, graph.nodes[nodes.back()]).size()
                          : 0);
  std::string comments;
  for (std::size_t at = 0; const ValueId id : parameters) {
    const Value& value = graph.values[id];
    main.add_parameter(id, main.type_of(id), is_changed(id));
    comments += fmt::format("// %arg{}: {}\n", at++, string_literal(state_name(value)));
  }
  main.write("@main", nodes, results);

  sink(comments + "module {\n" + module.functions + "}\n");
  if (!module.resources.empty()) write_resources(module, sink);
  Signature signature{parameters};
  for (const Argument& result : results) signature.results.push_back(result.value());
  return signature;
}

}  // namespace twinlens::mlir
