// The text of one function's body, operation by operation.
#pragma once

#include "core/graph/graph.h"

namespace twinlens::mlir {

struct Ssa {
  std::string name;
  std::string type;
};
using Ssas = std::vector<Ssa>;

inline constexpr const char* int_type = "!torch.int";
inline constexpr const char* float_type = "!torch.float";
inline constexpr const char* bool_type = "!torch.bool";

// "%a, %b", "!torch.int, !torch.int", and the two with a colon between, or nothing for none.
std::string names_of(const Ssas& values);
std::string types_of(const Ssas& values);
std::string typed(const Ssas& values);

class Code {
 public:
  const std::string& text() const { return text_; }
  // For the operations that follow. Null for none.
  void set_origin(const Node* node);
  void indent(int levels) { depth_ += levels; }

  Ssa fresh(std::string type);
  // With no location, for what opens or closes a region.
  void bare_line(const std::string& text);
  void line(const std::string& text) { bare_line(text + location_); }
  Ssa define(const std::string& text, std::string type);

  // `name` is as in "aten.add.Tensor". One that the dialect lacks becomes a torch.operator.
  Ssas call(const std::string& name, const Ssas& operands,
            const std::vector<std::string>& result_types);
  Ssa call_one(const std::string& name, const Ssas& operands, const std::string& type) {
    return call(name, operands, {type})[0];
  }

  Ssa integer(std::int64_t number);
  Ssa list(const Ssas& items, std::string_view element);
  // What is no value and no list. `wanted` is the schema's type for it. Throws Error.
  Ssa constant(const Argument& argument, std::string_view wanted);
  // An int, a float or a bool as another of the three.
  Ssa converted(const Ssa& number, const std::string& type);
  // Each tensor with the type of its counterpart, which may know less about its sizes.
  Ssas cast(Ssas values, const Ssas& counterparts);

 private:
  std::string text_;
  std::string location_;
  std::size_t count_ = 0;
  int depth_ = 2;
};

}  // namespace twinlens::mlir
