// Operators' signatures as LibTorch knows them, in plain values.
#pragma once

#include <optional>
#include <vector>

#include "core/graph/graph.h"
#include "core/graph/stored_tensor.h"

namespace twinlens {

// Every argument in order, each holding its default (`is_default`) if it has one. Absent for an
// operator that has no schema.
std::optional<std::vector<NamedArgument>> schema_arguments(const Node& node);

// As TorchScript spells them: "Tensor?", "int[]". Both are empty for an operator without a schema.
struct SchemaTypes {
  std::vector<std::string> arguments;
  std::vector<std::string> results;
};
SchemaTypes schema_types(const Node& node);

// The integer that stands for an element type, a layout or a memory format; absent for a device.
std::optional<std::int64_t> enum_number(const Argument& argument);

// Its elements in row-major order: the file's own bytes, where they lie so.
Bytes dense_bytes(const StoredTensor& tensor);

}  // namespace twinlens
