// Operators' signatures as LibTorch knows them, in plain values.
#pragma once

#include <optional>
#include <vector>

#include "core/graph/graph.h"

namespace twinlens {

// Every argument in order, each holding its default (`is_default`) if it has one. Absent for an
// operator that has no schema.
std::optional<std::vector<NamedArgument>> schema_arguments(const Node& node);

}  // namespace twinlens
