#include "core/runtime/definitions.h"

#include <torch/csrc/jit/frontend/function_schema_parser.h>

namespace twinlens {

void Definitions::add(const std::string& schema, Function function) {
  entries_.emplace_back(torch::jit::parseSchema(schema), function);
}

std::optional<Kernel> Definitions::find(const Node& node) const {
  for (const auto& [schema, function] : entries_) {
    if (schema.name() == node.op && schema.overload_name() == node.overload) {
      return Kernel{&schema, [call = function](Stack& stack) { stack = call(stack); }};
    }
  }
  return std::nullopt;
}

}  // namespace twinlens
