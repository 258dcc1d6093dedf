// The IR: operators in the order in which they run, joined by values. It holds no tensor.
#pragma once

#include <complex>
#include <cstdint>
#include <map>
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

using ValueId = std::size_t;
using NodeId = std::size_t;

struct ValueRef {
  ValueId id = none;
};

struct Argument {
  using List = std::vector<Argument>;

  std::variant<std::monostate, ValueRef, bool, std::int64_t, double, std::complex<double>,
               std::string, DType, Option, List>
      content;

  template <typename T>
  const T* get() const {
    return std::get_if<T>(&content);
  }

  // The value that this argument names, or `none`.
  ValueId value() const { return get<ValueRef>() != nullptr ? get<ValueRef>()->id : none; }
  std::optional<double> number() const;
  void collect_values(std::vector<ValueId>& values) const;
};

struct NamedArgument {
  std::string name;
  Argument argument;
  bool is_descriptive = false;  // Never passed: it shows what a packed argument holds.
  // Filled in by `prepare`, from the operator's schema.
  bool is_default = false;
  bool is_written = false;  // The operator changes this tensor in place.
  bool is_scratch = false;  // It is written, but nothing else reads it: a copy is passed.
  bool is_aliased = false;  // A result may share this tensor's memory.
};

// What a node is there for. Only inputs, operators and quantizers are matched and drawn.
enum class Role : std::uint8_t {
  Operator,
  Input,
  Quantizer,
  WeightDecoding,
  ShapeArithmetic,
  Assertion,
  Dead,
};

// Model inputs are nodes with this operator, so that they can be paired like any other.
inline constexpr std::string_view input_operator = "twinlens::input";

// Subgraphs lie inline, so that their nodes are matched, measured and drawn like any other.
//
//   branch  the nodes of each arm, guarded; then `branch_operator`(condition, if_true, if_false)
//   loop    `loop_start_operator`(initial); the condition's nodes; the body's, guarded; then
//           `loop_operator`(condition, carried, next), which goes back or gives what is carried
inline constexpr std::string_view branch_operator = "higher_order::cond";
inline constexpr std::string_view loop_start_operator = "twinlens::loop_start";
inline constexpr std::string_view loop_operator = "higher_order::while_loop";

struct Region {
  std::size_t parent = none;
  ValueId guard = none;  // Its nodes run only while this value's truth is `expected`.
  bool expected = true;
  std::optional<DType> autocast;  // Unknown turns autocast off.
  bool repeats = false;
};

struct Node {
  std::string name;
  std::string op;  // With its namespace: "aten::add_".
  std::string overload;
  std::vector<NamedArgument> arguments;
  std::vector<ValueId> results;

  std::string module;  // The innermost, as named_modules() spells it.
  std::string source;  // "file.py:12"
  std::string source_code;
  std::size_t region = none;
  std::string scope;  // Inside a region: the module path with the regions put in, for drawing.
  // The PyTorch function that it came from, "linear", and which call of it.
  std::string function;
  std::string call;
  bool keeps_lists = false;  // A list that it returns is one result, not one for each element.
  bool on_sizes = false;     // It computes with sizes and numbers, whatever its operator's name.

  // Filled in by `prepare`.
  OperatorInfo info;
  Role role = Role::Operator;
  std::vector<NodeId> earlier_writers;  // Nodes that changed an operand through another name.

  const Argument* argument(std::string_view argument_name) const;
  // The value passed as that argument, or `none`.
  ValueId operand(std::string_view argument_name) const;
  std::vector<ValueId> operands() const;
  bool is_input() const { return op == input_operator; }
};

// "torch.ops.aten.add.Tensor" is aten::add with the overload Tensor; "math.trunc" is math::trunc.
void set_operator(Node& node, std::string_view target);

// The scope of a node in `module`, inside a region that has `scope` and lies in `outer_module`.
std::string scope_within(const std::string& scope, std::string_view outer_module,
                         std::string_view module);

inline bool is_control_flow(const Node& node) {
  return node.op == branch_operator || node.op == loop_start_operator || node.op == loop_operator;
}

enum class ValueKind : std::uint8_t { Result, Parameter, Buffer, Constant };

struct Value {
  std::string name;
  ValueKind kind = ValueKind::Result;
  std::optional<TensorType> type;  // Absent for what is no tensor.
  NodeId producer = none;
  std::string stored_name;  // Its key in the state dict.

  // Filled in by `prepare`.
  bool is_written = false;   // Some operator changes its memory.
  bool is_constant = false;  // The same for every sample.

  bool is_stored() const { return kind != ValueKind::Result; }
};

// Empty, and Unknown, for what is no tensor or does not say.
const Shape& shape_of(const Value& value);
inline DType dtype_of(const Value& value) {
  return value.type ? value.type->dtype : DType::Unknown;
}

struct Graph {
  std::vector<Value> values;
  std::vector<Node> nodes;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::vector<Region> regions;
  std::map<std::string, std::string, std::less<>> module_classes;  // By path.

  ValueId add_value(Value value);
  // Records the node as the producer of its results.
  NodeId add_node(Node node);
  ValueId add_input(Value value);
  std::size_t add_region(const Region& region);

  // Those of the regions around the node, the innermost first.
  std::vector<const Region*> regions_of(const Node& node) const;
  bool repeats(const Node& node) const;
  // The `loop_start_operator` of a `loop_operator`.
  NodeId start_of(const Node& loop) const;
  // The node's operands, and the guards that decide whether it runs.
  std::vector<ValueId> needs(const Node& node) const;
};

// For each value, the nodes that read it, in order and once each.
using Readers = std::vector<std::vector<NodeId>>;
Readers find_readers(const Graph& graph);

}  // namespace twinlens
