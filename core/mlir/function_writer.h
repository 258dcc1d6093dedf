// Writes nodes of a graph as one MLIR function. The methods are in three files: function_writer.cpp
// for the function and its control flow, operators.cpp for operators, and in_place.cpp for in-place
// writes.
#pragma once

#include <set>
#include "core/base/progress.h"
#include "core/graph/model.h"
#include "core/mlir/body_builder.h"
#include "core/runtime/schema.h"

namespace twinlens::mlir {

// Node ids in ascending order, which is execution order.
using Nodes = std::span<const NodeId>;

// The state that all functions of one output file share.
struct MlirModule {
  const Model& model;
  Progress progress;

  std::string functions;           // The text of the functions written so far.
  std::size_t function_count = 0;  // Numbers the functions that are made from subgraphs.
  std::set<ValueId> resources;     // The stored tensors whose data the file must include.
};

// The name under which a stored tensor's data appears in the file's resource section.
std::string resource_name(ValueId stored);

// Writes one function: call `add_parameter` for each parameter, then `write`. Methods throw Error
// if the dialect cannot express a node.
class FunctionWriter {
 public:
  // `depth` is the number of branches and loops around the nodes.
  FunctionWriter(MlirModule& module, std::size_t depth)
      : module_(module), graph_(module.model.graph), depth_(depth) {}

  // The values that `nodes` or `results` read and that none of `nodes` produces, sorted by id.
  static std::vector<ValueId> free_values(const Graph& graph, Nodes nodes,
                                          const Argument::List& results);

  // The branches and loops around a node, the outermost first.
  static std::vector<const Region*> controls_around(const Graph& graph, const Node& node);

  // Makes the value the function's next parameter. Set `is_mutable` if the function changes the
  // tensor in place.
  void add_parameter(ValueId id, const std::string& type, bool is_mutable = false);
  // The value's MLIR type. A value that is not a tensor is taken to be an int.
  std::string type_of(ValueId id) const;
  // Adds the function to the module, and returns the types of its results. `head` is the text
  // between "func.func" and the parameters, such as "@main".
  std::vector<std::string> write(const std::string& head, Nodes nodes,
                                 const Argument::List& results);

 private:
  // The MLIR value that currently stands for a value of the graph.
  struct Binding {
    MlirValue mlir_value;
    std::size_t version = 0;  // How many writes to the tensor's memory it reflects.
  };
  // A function made from a branch's arm, or from a loop's condition or body.
  struct Callee {
    std::string name;
    MlirValues captured;  // The caller's values that are passed after the loop-carried ones.
    std::vector<std::string> result_types;
  };

  void write_nodes(Nodes nodes);
  void write_branch(const Node& node, Nodes inside);
  void write_loop(const Node& node, Nodes inside);
  // Writes `nodes` as a separate function. Its parameters are the `carried` values, with the types
  // of `carried_values`, followed by whatever else the nodes read.
  Callee outline(Nodes nodes, const Argument::List& carried, const MlirValues& carried_values,
                 const Argument::List& results);
  MlirValues invoke(const Callee& callee, MlirValues arguments);

  void bind(ValueId id, const MlirValue& mlir_value);
  void bind_results(const Node& node, const MlirValues& results);
  // Writes a stored tensor as a constant.
  MlirValue literal(ValueId id);

  void write_operator(NodeId id);
  MlirValues call_operator(const Node& node);
  void write_functionalized(const Node& node);
  // The MLIR value for an argument. `wanted` is its type in the schema, or empty if unknown.
  MlirValue operand(const Argument& argument, std::string_view wanted);
  MlirValues results_of(const Node& node, const std::string& name, const MlirValues& operands,
                        const SchemaTypes& types);

  void find_aliases(Nodes nodes, const Argument::List& results);
  // The tensor that owns the value's memory, found by following views to their bases.
  ValueId root_of(ValueId id) const;
  MlirValue value(ValueId id);
  // Records that the node `writer` gives `target` new content, and updates the bases of `target` if
  // they or their other views are read later.
  void overwrite(NodeId writer, ValueId target, const MlirValue& content);
  MlirValue scattered(const Node& view, const MlirValue& part);
  // Throws Error for an operator such as reshape, which returns a view or a copy depending on
  // strides.
  void require_definite_view(const Node& view) const;

  MlirModule& module_;
  const Graph& graph_;
  std::size_t depth_;
  BodyBuilder body_;
  MlirValues parameters_;
  std::vector<std::pair<ValueId, MlirValue>> mutables_;
  std::unordered_map<ValueId, Binding> bindings_;
  std::map<std::string, MlirValue> symbols_;

  // For each view or in-place result, the value whose memory it shares.
  std::unordered_map<ValueId, ValueId> bases_;
  // For each root tensor, the values that share its memory.
  std::unordered_map<ValueId, std::vector<ValueId>> aliases_;
  // For each root tensor, the number of writes to it so far.
  std::unordered_map<ValueId, std::size_t> versions_;
  // The last node that reads each value; `none` if the value is needed when the function returns.
  std::unordered_map<ValueId, NodeId> last_reads_;
};

}  // namespace twinlens::mlir
