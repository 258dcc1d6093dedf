// The intermediate representation (IR) that every model file is read into: operators in execution
// order, connected by values. The graph holds no tensor data; `Model` adds the weights.
#pragma once

#include <complex>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/base/index.h"
#include "core/graph/operator_info.h"
#include "core/graph/setting.h"
#include "core/graph/types.h"

namespace twinlens {

// An index into `Graph::values`.
using ValueId = std::size_t;

// An index into `Graph::nodes`. A node with a lower id runs earlier.
using NodeId = std::size_t;

// An argument that refers to a value of the graph, as opposed to a literal.
struct ValueRef {
  ValueId id = none;
};

// What is passed to an operator: a value of the graph, a literal, or a list of arguments. Monostate
// is Python's None.
struct Argument {
  using List = std::vector<Argument>;

  std::variant<std::monostate, ValueRef, bool, std::int64_t, double, std::complex<double>,
               std::string, DType, Option, List>
      content;

  // The content, if it has the type `T`; otherwise null.
  template <typename T>
  const T* get() const {
    return std::get_if<T>(&content);
  }

  // The value that this argument refers to, or `none` for a literal or a list.
  ValueId value() const { return get<ValueRef>() != nullptr ? get<ValueRef>()->id : none; }
  // The argument as a double, if it is an integer or floating-point literal.
  std::optional<double> number() const;
  // Appends every value that this argument refers to, including those in nested lists.
  void collect_values(std::vector<ValueId>& values) const;
};

// An argument of a node, with its name in the operator's schema.
struct NamedArgument {
  std::string name;
  Argument argument;
  // The argument is never passed to the operator. It exposes a weight or a setting that is hidden
  // inside one of TorchScript's packed parameters, or inside an ONNX node.
  bool is_descriptive = false;
  // The argument holds an ONNX integer operator's stored levels, or a scale or a zero point.
  bool is_encoding = false;

  // Filled in by `prepare`, from the operator's schema.
  bool is_default = false;  // The argument holds the schema's default.
  bool is_written = false;  // The operator changes this tensor in place.
  // The operator writes to this tensor, but no other node reads it, so the operator gets a copy.
  bool is_scratch = false;
  bool is_aliased = false;  // A result of the operator may share this tensor's memory.
};

// A node's purpose in the model. Only inputs, operators and quantizers are matched and drawn.
enum class Role : std::uint8_t {
  Operator,         // Part of the model's real computation.
  Input,            // Provides one of the model's inputs.
  Quantizer,        // Quantizes or dequantizes an activation.
  WeightDecoding,   // Computes a weight from stored tensors, for example by dequantizing them.
  ShapeArithmetic,  // Computes with tensor sizes.
  Assertion,        // Checks a condition at run time.
  Dead,             // No output and no update of the state depends on it.
};

// Model inputs are nodes with this operator, so that they can be paired like any other.
inline constexpr std::string_view input_operator = "twinlens::input";

// The operators of control flow. Subgraphs are inlined in the list of nodes, as regions, so that
// their nodes are matched, measured and drawn like any other. The nodes come in this order:
//
//   branch  the nodes of each arm, guarded by the condition; then
//           `branch_operator`(condition, if_true, if_false), which returns one arm's results.
//   loop    `loop_start_operator`(initial), which produces the loop-carried values; the condition's
//           nodes; the body's nodes, guarded by the condition; then
//           `loop_operator`(condition, carried, next), which starts another iteration with `next`
//           if the condition holds, and otherwise returns `carried`.
inline constexpr std::string_view branch_operator = "higher_order::cond";
inline constexpr std::string_view loop_start_operator = "twinlens::loop_start";
inline constexpr std::string_view loop_operator = "higher_order::while_loop";

// A group of nodes that came from one subgraph: an arm of a branch, a loop's condition or body, or
// an autocast or no-grad block. Regions can nest.
struct Region {
  std::size_t parent = none;  // The enclosing region, as an index into `Graph::regions`.
  // If there is a guard, the region's nodes run only when the guard's truth value equals
  // `expected`.
  ValueId guard = none;
  bool expected = true;
  // The type that autocast converts to; Unknown turns autocast off. If absent, the enclosing
  // region's setting applies.
  std::optional<DType> autocast;
  bool repeats = false;  // The region is a loop's condition or body.
};

// A line of a model's Python code.
struct SourceLocation {
  std::string file;                 // The file's name, without its folders.
  std::optional<std::size_t> line;  // Absent if the model's file does not record the location.

  // "file.py:12" for display, or empty if the location is unknown.
  std::string text() const { return line ? file + ':' + std::to_string(*line) : ""; }
};

struct OnnxCall;
struct Kernel;

// One call of an operator.
struct Node {
  std::string name;
  std::string op;        // The operator's name with its namespace: "aten::add_".
  std::string overload;  // "Tensor" for aten::add.Tensor; empty for the default overload.
  std::vector<NamedArgument> arguments;
  std::vector<ValueId> results;

  std::string module;         // The path of the innermost module, as named_modules() spells it.
  SourceLocation source;      // The place in the model's Python code that made the call.
  std::string source_code;    // The text of that line of Python, if the file records it.
  std::size_t region = none;  // The innermost region around the node, in `Graph::regions`.
  // For nodes of control flow and inside regions: the module path with the branches, loops and arms
  // inserted as if they were modules. The diagram groups nodes by it.
  std::string scope;
  // The PyTorch function that the node was traced from, such as "linear".
  std::string function;
  // Identifies one call of `function`, such as "linear_1". Nodes decomposed from one call share it.
  std::string call;
  // If the operator returns a list, the list is one result. Otherwise each element is a result.
  bool keeps_lists = false;
  // The node computes only with sizes and numbers, even if its operator normally takes tensors.
  bool is_size_arithmetic = false;
  // Set for a node of an ONNX file. Its reader also fills in `info`, which depends on the operands.
  std::shared_ptr<const OnnxCall> onnx;

  // Filled in by `prepare`.
  OperatorInfo info;
  std::shared_ptr<const Kernel> onnx_kernel;  // Null if ONNX Runtime cannot run the node.
  Role role = Role::Operator;
  // Earlier nodes that changed one of this node's operands in place, possibly through an alias.
  std::vector<NodeId> earlier_writers;

  // The argument with this name, or null if there is none.
  const Argument* argument(std::string_view argument_name) const;
  // The number passed as the named argument, or `otherwise` if there is none.
  double number(std::string_view argument_name, double otherwise) const;
  // The value passed as the named argument; `none` if the argument is missing, a literal or a list.
  ValueId operand(std::string_view argument_name) const;
  // Every value that the arguments refer to, in order and with repeats.
  std::vector<ValueId> operands() const;
  // The same, without those of descriptive arguments.
  std::vector<ValueId> passed_operands() const;
  bool is_input() const { return op == input_operator; }
  // Whether the operator changes any of its operands in place.
  bool writes_in_place() const;
  // "add_" for "aten::add_".
  std::string bare_op() const { return op.substr(op.rfind(':') + 1); }
};

// Sets the node's `op` and `overload` from a Python name. "torch.ops.aten.add.Tensor" gives
// aten::add with the overload Tensor, and "math.trunc" gives math::trunc.
void set_operator(Node& node, std::string_view target);

// Computes `Node::scope` for a node of `module` inside a region. `scope` is the region's own scope,
// and `outer_module` is the module that contains the region.
std::string scope_within(const std::string& scope, std::string_view outer_module,
                         std::string_view module);

// The `Node::scope` of a branch or a loop with this name, in the given scope and module.
inline std::string control_scope(const std::string& scope, const std::string& module,
                                 const std::string& name) {
  const std::string& outer = scope.empty() ? module : scope;
  return (outer.empty() ? "" : outer + '.') + name.substr(name.rfind('/') + 1);
}

// Whether the node ends a branch, or starts or ends a loop.
inline bool is_control_flow(const Node& node) {
  return node.op == branch_operator || node.op == loop_start_operator || node.op == loop_operator;
}

// Where a value comes from. A Result is produced by a node, as model inputs also are. The other
// kinds are tensors stored in the model's file.
enum class ValueKind : std::uint8_t { Result, Parameter, Buffer, Constant };

// A tensor, number or list that nodes produce and read: an edge of the graph.
struct Value {
  std::string name;
  ValueKind kind = ValueKind::Result;
  std::optional<TensorType> type;  // Absent if the value is not a tensor.
  NodeId producer = none;          // `none` for a stored value.
  std::string stored_name;         // A stored value's key in the state dict.

  // Filled in by `prepare`.
  bool is_written = false;   // Some operator changes this value's memory in place.
  bool is_constant = false;  // The value is the same for every sample.

  // Whether the value comes from the model's file and not from a node.
  bool is_stored() const { return kind != ValueKind::Result; }
};

// The value's shape. It is empty if the value is not a tensor or the file records no shape.
const Shape& shape_of(const Value& value);

// The value's element type. It is Unknown if the value is not a tensor or the file records no type.
inline DType dtype_of(const Value& value) {
  return value.type ? value.type->dtype : DType::Unknown;
}

// A stored tensor's key in the state dict, or any other value's name.
inline const std::string& state_name(const Value& value) {
  return value.is_stored() ? value.stored_name : value.name;
}

// Where one of a graph's outputs sits in what `forward` returns.
struct OutputSlot {
  // The keys and indices that lead down to the output, such as "heads.scores". It is empty unless
  // one of them is a key of a dict or the name of a field.
  std::string name;
  std::size_t position = 0;  // Its place among the tensors, or among the numbers, in the file.
  bool is_number = false;    // The model returns a plain number here, and not a tensor.
};

// A change that a run leaves behind in a buffer, a parameter or an input.
struct StateUpdate {
  ValueId target = none;
  // A functionalized graph returns the new content. Any other graph writes it in place, and
  // `writer` is then the last node that does so.
  ValueId content = none;
  NodeId writer = none;
};

// A model's computation, as a list of nodes in execution order.
struct Graph {
  std::vector<Value> values;
  std::vector<Node> nodes;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;            // The tensors, and then the plain numbers.
  std::vector<OutputSlot> output_slots;    // One for each of `outputs`.
  std::vector<StateUpdate> state_updates;  // `prepare` adds those that are made in place.
  std::vector<Region> regions;
  // The Python class name of each module, by module path.
  std::map<std::string, std::string, std::less<>> module_classes;

  // Appends the value and returns its id.
  ValueId add_value(Value value);
  // Appends the node, records it as the producer of its results, and returns its id. Throws Error
  // if the graph would exceed the node limit.
  NodeId add_node(Node node);
  // Appends a model input, together with the input node that produces it.
  ValueId add_input(Value value);
  // Adds an output after the others of its kind.
  void add_output(ValueId value, std::string name = {}, bool is_number = false);

  // The node that gives the value; null for a stored value, and for `none`.
  const Node* producer_of(ValueId value) const;

  // How many of the outputs are tensors.
  std::size_t count_tensor_outputs() const;

  // The outputs that are tensors, in the order in which the model's file returns them.
  std::vector<ValueId> tensor_outputs() const;

  // The value that a functionalized graph returns as the new content of `target`, or `none`.
  ValueId returned_content(ValueId target) const;

  // Appends the region and returns its index.
  std::size_t add_region(const Region& region);

  // The regions that contain the node, the innermost first.
  std::vector<const Region*> regions_of(const Node& node) const;
  // Whether the node is inside a loop, and so may run several times for one sample.
  bool repeats(const Node& node) const;
  // Given the node that ends a loop (`loop_operator`), returns the node that starts the loop.
  NodeId start_of(const Node& loop) const;
  // The node's operands, and the guards that decide whether it runs.
  std::vector<ValueId> needs(const Node& node) const;
};

// For each value, the nodes that read it, in execution order and without repeats.
using Readers = std::vector<std::vector<NodeId>>;

// Finds the readers of every value in the graph.
Readers find_readers(const Graph& graph);

}  // namespace twinlens
