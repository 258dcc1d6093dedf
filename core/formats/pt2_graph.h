// Turns one graph of torch.export's JSON schema into the IR.
#pragma once

#include <simdjson.h>

#include <memory_resource>
#include <string>
#include <string_view>
#include <unordered_map>

#include <unordered_set>
#include "core/base/hash.h"
#include "core/formats/pt2_metadata.h"
#include "core/formats/torch_save.h"
#include "core/graph/model.h"

namespace twinlens::pt2 {

// A parsed JSON value. Accessing it as the wrong type throws simdjson_error.
using Json = simdjson::dom::element;

// Copies a JSON string.
inline std::string text(Json json) { return std::string(std::string_view(json)); }

// Splits a union into its kind and its content. The schema writes a union as an object with one
// field, such as {"as_int": 3}.
simdjson::dom::key_value_pair split_union(Json json);

// The element type for one of the schema's ScalarType codes; Unknown for an unknown code.
DType read_dtype(Json code);

// The name of the value that an argument refers to; empty if the argument is a literal.
std::string_view referenced_name(Json argument);

// The names of a node's results, with lists flattened.
std::vector<std::string_view> result_names(Json node);

// Adds one JSON graph to a model. Declare the graph's inputs first, then call `read_nodes`.
// Subgraphs are read by nested readers. Methods throw Damaged, Error or simdjson_error.
class GraphReader {
 public:
  GraphReader(Json json, Model& model);

  // Adds a value with the type that the JSON records for `name`, and lets later nodes refer to it.
  ValueId declare(std::string_view name);
  // Adds a model input. Returns `none`, and adds nothing, if the argument is a literal.
  ValueId declare_input(Json argument);
  // Adds a weight that the graph calls `name` and the state dict calls `stored_name`. `content` is
  // a tensor, or a tensor subclass with tensors inside, which torchao's quantize_() produces.
  void declare_stored(std::string_view name, std::string stored_name, SavedValue content);
  // Adds a value that only Python or a GPU could supply, produced by a placeholder node with the
  // operator `op`. Nodes that read the value cannot run.
  void declare_unrunnable(std::string_view name, std::string_view op);
  // The argument that a declared name stands for. Throws Damaged if the name is not declared.
  Argument named(std::string_view name);
  // Converts one argument from JSON.
  Argument argument(Json json);
  // Adds all of the graph's nodes to the model.
  void read_nodes();

 private:
  // A weight that is a tensor subclass. Its inner tensors are declared when a node accesses them.
  struct Subclass {
    std::string stored_name;
    SavedValue content;
  };
  // Several times as fast as std::hash on the hundreds of characters of a stack trace.
  struct LongTextHash {
    std::size_t operator()(std::string_view text) const { return Hash().with(text).value; }
  };
  // The position of a subgraph in the model. The main graph has the default values.
  struct SubgraphContext {
    std::string prefix;  // Starts the names of the subgraph's nodes and values.
    std::size_t region = none;
    std::string module;
    std::string scope;
  };

  // A value with its full name and its recorded type, not yet added to the graph.
  Value typed_value(std::string_view name);
  ValueId register_name(std::string_view name, ValueId id);
  // Converts an argument that is already split into its kind and its content.
  Argument argument_of_kind(std::string_view kind, Json body);
  void declare_results(Json json, Node& node);
  void read_metadata(simdjson::simdjson_result<Json> metadata, Node& node);
  // A node with its name, operator and metadata, but no arguments or results yet.
  Node begin_node(Json json);
  // Declares the inner tensor that an access_subclass_inner_tensor node returns as a weight.
  void unwrap_subclass(Json json);

  // If the node names a GPU's kernel for a common operator, makes it call that operator, declares
  // its result and returns true. This method is in pt2_gpu_operators.cpp.
  bool respell_gpu_operator(Json json, Node& node);

  // Reads a node that has subgraphs; returns false for any other node. This method and those below
  // are in pt2_regions.cpp.
  bool read_control_flow(Json json, Node& node);
  void read_branch(Json json, Node& node);
  void read_loop(Json json, Node& node);
  void read_wrapper(Json json, const Node& node);
  // Registers and returns the `Node::scope` of a control-flow node or, given `arm`, of that
  // subgraph.
  std::string enter_scope(const Node& node, std::string_view arm);
  // Adds a subgraph's nodes in a new region, with `operands` as its inputs. Returns its outputs.
  Argument::List inline_graph(Json argument, const Argument::List& operands, const Node& parent,
                              std::string_view arm, const Region& region);

  Json json_;
  Model& model_;
  Graph& graph_;
  SubgraphContext context_;
  // The node names used in subgraphs so far. Nested readers share the set.
  std::shared_ptr<std::unordered_set<std::string>> subgraph_node_names_;
  std::pmr::monotonic_buffer_resource arena_;  // For the tables with an entry for each value.
  std::pmr::unordered_map<std::string_view, Json> tensor_types_{&arena_};
  std::pmr::unordered_map<std::string_view, Argument> names_{&arena_};
  std::unordered_map<std::string_view, Subclass> subclasses_;
  // What a GPU's kernel returns for the backward pass, with the kernel's name. Such a value is
  // declared only if a node reads it.
  std::unordered_map<std::string_view, std::string> gpu_only_results_;
  // Parsed module stacks and stack traces, by their text.
  std::unordered_map<std::string_view, std::string, LongTextHash> modules_;
  std::unordered_map<std::string_view, SourceLine, LongTextHash> lines_;
};

}  // namespace twinlens::pt2
