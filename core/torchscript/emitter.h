// Builds the IR for a TorchScript program while torchscript.cpp partially evaluates the program.
#pragma once

#include <ATen/core/ivalue.h>

#include <unordered_map>

#include "core/graph/model.h"

namespace twinlens::script {

// What is known about a TorchScript value before the model runs. It is one of three things: a
// constant, a value that the graph computes at run time, or a container of such items.
struct PartialValue {
  std::optional<c10::IValue> constant;
  ValueId value = none;             // The graph's value, if it is computed at run time.
  std::vector<PartialValue> items;  // The items of a tuple, list or dict of known length.

  std::vector<std::string> keys;  // A dict's keys, one for each item.
  std::string path;               // A module attribute's path: "stem.0.weight".
  bool is_optional = false;       // The run-time value may be None.
  bool is_size = false;           // The run-time value is computed from sizes and numbers.

  // Whether this is a container, with its content in `items`.
  bool is_sequence() const { return !constant && value == none; }
  // Wraps a constant. A list or a tuple becomes a container of constants.
  static PartialValue of(const c10::IValue& constant, const std::string& path = {});
};

// Adds nodes, inputs and weights to a model, and gives them unique names.
class Emitter {
 public:
  Model& model() { return model_; }
  // Converts a partial value to a node's argument. Constant tensors and objects become stored
  // values of the model. `type` is the type that the operator's schema expects, if it has a schema.
  Argument argument(const PartialValue& partial, const c10::TypePtr& type = c10::AnyType::get());
  // Adds the node with one result for each of `types`, and returns the results. An unnamed node is
  // named after its operator. `is_size_arithmetic` marks the node as size arithmetic.
  std::vector<PartialValue> add(Node node, c10::ArrayRef<c10::TypePtr> types,
                                bool is_size_arithmetic);
  // Adds a model input of this TorchScript type.
  PartialValue add_input(const std::string& name, const c10::TypePtr& type);
  // Returns `stem`, with a numeric suffix if that name is already taken.
  std::string unique_name(const std::string& stem);
  // If `packed` is a quantized operator's packed parameters, adds the weights and settings inside
  // it to the node as descriptive arguments. See `NamedArgument::is_descriptive`.
  void describe_packed(const PartialValue& packed, Node& node);
  // Sets `Model::float_type` to the floating-point type that most of the weights' bytes have.
  void choose_float_type();

 private:
  // The stored value for a constant tensor or object, which is added on first use.
  ValueId stored(const c10::IValue& value, const std::string& path);
  // Stores the weight, and returns it as floats: a quantized weight gets a dequantize node.
  Argument decoded(const at::Tensor& weight, const std::string& path);

  Model model_;
  std::unordered_map<std::string, int> uses_of_name_;
  std::unordered_map<const void*, ValueId> stored_;
};

}  // namespace twinlens::script
