// The IR: operators in the order in which they run, joined by values. It holds no tensor.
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
#include "core/graph/types.h"

namespace twinlens {

using ValueId = std::size_t;
using NodeId = std::size_t;

struct Graph;

struct ValueRef {
  ValueId id = none;
};

// A memory format, layout or device, as Python spells it: "channels_last", "strided", "cpu".
struct Option {
  std::string name;
};

struct Argument {
  using List = std::vector<Argument>;
  using Subgraph = std::shared_ptr<Graph>;

  std::variant<std::monostate, ValueRef, bool, std::int64_t, double, std::complex<double>,
               std::string, DType, Option, List, Subgraph>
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
  // Filled in by `prepare`, from the operator's schema.
  bool is_default = false;
  bool is_written = false;  // The operator changes this tensor in place.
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

struct Node {
  std::string name;
  std::string op;  // With its namespace: "aten::add_".
  std::string overload;
  std::vector<NamedArgument> arguments;
  std::vector<ValueId> results;

  std::string module;  // The innermost, as named_modules() spells it.
  std::string source;  // "file.py:12"
  std::string source_code;

  // Filled in by `prepare`.
  Role role = Role::Operator;
  std::vector<NodeId> earlier_writers;  // Nodes that changed an operand through another name.

  const Argument* argument(std::string_view argument_name) const;
  // The value passed as that argument, or `none`.
  ValueId operand(std::string_view argument_name) const;
  std::vector<ValueId> operands() const;
  bool is_input() const { return op == input_operator; }
};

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

struct Graph {
  std::vector<Value> values;
  std::vector<Node> nodes;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::map<std::string, std::string, std::less<>> module_classes;  // By path.

  ValueId add_value(Value value);
  // Records the node as the producer of its results.
  NodeId add_node(Node node);
  ValueId add_input(Value value);
};

// For each value, the nodes that read it, in order and once each.
using Readers = std::vector<std::vector<NodeId>>;
Readers find_readers(const Graph& graph);

}  // namespace twinlens
