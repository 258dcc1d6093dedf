// Exposes operator schemas and a few other LibTorch facts to code that includes no LibTorch header.
#pragma once

#include <optional>
#include <vector>

#include "core/graph/graph.h"
#include "core/graph/stored_tensor.h"

namespace twinlens {

// The arguments that the node's operator declares, in order. An argument with a default holds that
// default and has `is_default` set. Returns nothing if the operator has no schema.
std::optional<std::vector<NamedArgument>> schema_arguments(const Node& node);

// The types in an operator's schema, as TorchScript spells them: "Tensor?", "int[]".
struct SchemaTypes {
  std::vector<std::string> arguments;
  std::vector<std::string> results;
};

// The argument and result types of the node's operator. Both are empty if it has no schema.
SchemaTypes schema_types(const Node& node);

// Whether LibTorch knows the node's operator, and has no kernel for it on the CPU.
bool needs_gpu(const Node& node);

// LibTorch's integer code for an element type, a layout or a memory format. Returns nothing for a
// device.
std::optional<std::int64_t> enum_number(const Argument& argument);

// The tensor's elements in row-major order. They are not copied if they are already stored that
// way.
Bytes dense_bytes(const StoredTensor& tensor);

}  // namespace twinlens
