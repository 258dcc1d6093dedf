// Writes some nodes of a graph as one function. Its methods are in three files: function_writer.cpp
// for the function and control flow, operators.cpp, and writes.cpp.
#pragma once

#include <set>
#include "core/base/progress.h"
#include "core/graph/model.h"
#include "core/mlir/code.h"
#include "core/runtime/schema.h"

namespace twinlens::mlir {

using Nodes = std::span<const NodeId>;

// What the functions of one file share.
struct MlirModule {
  const Model& model;
  Progress progress;

  std::string functions;
  std::size_t function_count = 0;
  std::set<ValueId> resources;
};

std::string resource_name(ValueId stored);

// Every method throws Error, naming the node that cannot be expressed.
class FunctionWriter {
 public:
  // `depth` is the number of branches and loops around the nodes.
  FunctionWriter(MlirModule& module, std::size_t depth)
      : module_(module), graph_(module.model.graph), depth_(depth) {}

  // The values that the nodes and the results read, and that none of the nodes gives.
  static std::vector<ValueId> free_values(const Graph& graph, Nodes nodes,
                                          const Argument::List& results);

  // The branches and loops around a node, the outermost first.
  static std::vector<const Region*> controls_around(const Graph& graph, const Node& node);

  // One that the function changes is `is_mutable`.
  void add_parameter(ValueId id, const std::string& type, bool is_mutable = false);
  std::string type_of(ValueId id) const;
  // Adds the function to the module. Returns the types of its results.
  std::vector<std::string> write(const std::string& head, Nodes nodes,
                                 const Argument::List& results);

 private:
  // A value's name, as of so many writes to its memory.
  struct Binding {
    Ssa ssa;
    std::size_t version = 0;
  };
  struct Callee {
    std::string name;
    Ssas captured;
    std::vector<std::string> result_types;
  };

  void write_nodes(Nodes nodes);
  void write_branch(const Node& node, Nodes inside);
  void write_loop(const Node& node, Nodes inside);
  Callee outline(Nodes nodes, const Argument::List& carried, const Ssas& carried_values,
                 const Argument::List& results);
  Ssas invoke(const Callee& callee, Ssas arguments);

  void bind(ValueId id, const Ssa& ssa);
  void bind_results(const Node& node, const Ssas& results);
  Ssa literal(ValueId id);

  void write_operator(NodeId id);
  Ssas call_operator(const Node& node);
  void write_functionalized(const Node& node);
  Ssa operand(const Argument& argument, std::string_view wanted);
  Ssas results_of(const Node& node, const std::string& name, const Ssas& operands,
                  const SchemaTypes& types);

  void find_aliases(Nodes nodes, const Argument::List& results);
  ValueId root_of(ValueId id) const;
  Ssa value(ValueId id);
  void overwrite(NodeId writer, ValueId target, const Ssa& content);
  Ssa scattered(const Node& view, const Ssa& part);
  void require_sure_alias(const Node& view) const;

  MlirModule& module_;
  const Graph& graph_;
  std::size_t depth_;
  Code code_;
  Ssas parameters_;
  std::vector<std::pair<ValueId, Ssa>> mutables_;
  std::unordered_map<ValueId, Binding> bindings_;
  std::map<std::string, Ssa> symbols_;

  std::unordered_map<ValueId, ValueId> bases_;  // What each view or in-place result is of.
  std::unordered_map<ValueId, std::vector<ValueId>> families_;  // By root.
  std::unordered_map<ValueId, std::size_t> versions_;           // By root.
  std::unordered_map<ValueId, NodeId> last_reads_;
};

}  // namespace twinlens::mlir
