// What Twinlens knows about each operator, by its full name with namespace.
#pragma once

#include <string>
#include <string_view>
#include <vector>
#include "core/graph/operator_info.h"

namespace twinlens {

// An operator that the registry lacks is its own canonical form, of metatype Unknown.
OperatorInfo describe_operator(std::string_view op);

// Operators that follow each other and are treated as one. Each step lists canonical operators.
using Fusion = std::vector<std::vector<std::string>>;

// Longest first.
const std::vector<Fusion>& built_in_fusions();

}  // namespace twinlens
