// Writes the IR for a TorchScript program, as the evaluator works through it.
#pragma once

#include <ATen/core/ivalue.h>

#include <unordered_map>

#include "core/graph/model.h"

namespace twinlens::script {

// What is known about a TorchScript value before a run: one of the first three.
struct Known {
  std::optional<c10::IValue> constant;
  ValueId value = none;
  std::vector<Known> items;  // A tuple, list or dict of known length.

  std::vector<std::string> keys;  // For a dict.
  std::string path;               // For an attribute: "stem.0.weight".
  bool is_optional = false;       // A value that may turn out to be None.
  bool is_size = false;           // A value that comes from shapes alone.

  bool is_sequence() const { return !constant && value == none; }
  // Lists and tuples become sequences.
  static Known of(const c10::IValue& constant, const std::string& path = {});
};

class Emitter {
 public:
  Model& model() { return model_; }
  // `type` is what the operator's schema asks for, if it has one.
  Argument argument(const Known& known, const c10::TypePtr& type = c10::AnyType::get());
  // Names the node, gives it results of these types, and adds it.
  std::vector<Known> add(Node node, c10::ArrayRef<c10::TypePtr> types, bool on_sizes);
  Known add_input(const std::string& name, const c10::TypePtr& type);
  std::string unique_name(const std::string& stem);
  // Adds, as descriptive arguments, the weights and settings inside a packed argument.
  void describe_packed(const Known& packed, Node& node);
  void choose_float_type();

 private:
  ValueId stored(const c10::IValue& value, const std::string& path);
  Argument decoded(const at::Tensor& weight, const std::string& path);

  Model model_;
  std::unordered_map<std::string, int> uses_of_name_;
  std::unordered_map<const void*, ValueId> stored_;
};

}  // namespace twinlens::script
