// Operators that Twinlens implements itself, with the schemas that PyTorch gives them.
#pragma once

#include <list>

#include "core/runtime/kernel.h"

namespace twinlens {

class Definitions {
 public:
  using Function = Stack (*)(const Stack&);

  void add(const std::string& schema, Function function);
  std::optional<Kernel> find(const Node& node) const;

 private:
  std::list<std::pair<c10::FunctionSchema, Function>> entries_;
};

}  // namespace twinlens
