// Operators that Twinlens implements itself, with the schemas that PyTorch gives them.
#pragma once

#include <list>

#include "core/runtime/kernel.h"

namespace twinlens {

// A table of operators implemented in C++, looked up by name and overload.
class KernelTable {
 public:
  // An operator's implementation. It takes the arguments in schema order, and returns the results.
  using Function = Stack (*)(const Stack&);

  // Adds an operator. `schema` is in PyTorch's notation: "ns::name(Tensor x) -> Tensor".
  void add(const std::string& schema, Function function);
  // The kernel for the node's operator, if the table has one. The kernel points into the table.
  std::optional<Kernel> find(const Node& node) const;

 private:
  std::list<std::pair<c10::FunctionSchema, Function>> entries_;
};

}  // namespace twinlens
