#include "core/runtime/kernel_table.h"

#include <torch/csrc/jit/frontend/function_schema_parser.h>

namespace twinlens {

void KernelTable::add(const std::string& schema, Function function) {
  entries_.emplace_back(torch::jit::parseSchema(schema), function);
}

std::optional<Kernel> KernelTable::find(const Node& node) const {
  for (const auto& [schema, function] : entries_) {
    if (schema.name() == node.op && schema.overload_name() == node.overload) {
      return Kernel{&schema, [call = function](Stack& stack) { stack = call(stack); }};
    }
  }
  return std::nullopt;
}

}  // namespace twinlens
