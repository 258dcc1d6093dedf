// Builds the text of one MLIR function's body, operation by operation.
#pragma once

#include "core/graph/graph.h"

namespace twinlens::mlir {

// An MLIR value, as it is spelled in the output.
struct MlirValue {
  std::string name;  // "%3"
  std::string type;  // "!torch.int"
};

// The operands or the results of an operation.
using MlirValues = std::vector<MlirValue>;

// The dialect's scalar types.
inline constexpr const char* int_type = "!torch.int";
inline constexpr const char* float_type = "!torch.float";
inline constexpr const char* bool_type = "!torch.bool";

// The values' names as a list: "%a, %b".
std::string names_of(const MlirValues& values);

// The values' types as a list: "!torch.int, !torch.int".
std::string types_of(const MlirValues& values);

// Both lists after a space, " %a, %b : !torch.int, !torch.int"; empty if there are no values.
std::string names_and_types(const MlirValues& values);

// Appends operations to a function's body, and numbers their results.
class BodyBuilder {
 public:
  const std::string& text() const { return text_; }
  // Sets the location of later operations to the node's name and source line. With null, they
  // have no location.
  void set_location(const Node* node);
  // Changes the indentation of the lines that follow. `levels` may be negative.
  void indent(int levels) { depth_ += levels; }

  // A new value with an unused name. The caller writes the operation that defines it.
  MlirValue new_value(std::string type);
  // Appends a line without a location, such as one that opens a region.
  void bare_line(const std::string& text);
  // Appends a line with the current location.
  void line(const std::string& text) { bare_line(text + location_); }
  // Appends the operation `text`, which has one result of this type, and returns the result.
  MlirValue define(const std::string& text, std::string type);

  // Appends a call of an operator such as "aten.add.Tensor", and returns its results. An operator
  // that the dialect lacks is written as a generic torch.operator.
  MlirValues call(const std::string& name, const MlirValues& operands,
                  const std::vector<std::string>& result_types);
  // Like `call`, for an operator with one result.
  MlirValue call_one(const std::string& name, const MlirValues& operands, const std::string& type) {
    return call(name, operands, {type})[0];
  }

  // Appends an integer constant.
  MlirValue integer(std::int64_t number);
  // Appends an operation that builds a list. `element` is the items' type without "!torch.".
  MlirValue list(const MlirValues& items, std::string_view element);
  // Appends a constant for a literal argument that is not a list. `wanted` is the argument's type
  // in the operator's schema. Throws Error for a complex number.
  MlirValue constant(const Argument& argument, std::string_view wanted);
  // Converts a scalar to `int_type`, `float_type` or `bool_type`, unless it has that type already.
  MlirValue converted(const MlirValue& number, const std::string& type);
  // Casts each tensor to the type at the same position in `counterparts`. The two types may differ
  // only in which sizes are static.
  MlirValues cast(MlirValues values, const MlirValues& counterparts);

 private:
  std::string text_;
  std::string location_;
  std::size_t count_ = 0;
  int depth_ = 2;
};

}  // namespace twinlens::mlir
