// What Twinlens knows about each operator, by its full name with namespace.
#pragma once

#include <string>
#include <string_view>
#include <vector>
#include "core/graph/operator_info.h"

namespace twinlens {

// Looks up an operator, such as "aten::add_". An operator that the registry lacks is its own
// canonical name, and has the metatype Unknown.
OperatorInfo describe_operator(std::string_view op);

// A chain of operators that is matched as one pair, such as convolution, batch norm and ReLU. Each
// step lists the canonical operators that may stand there.
using Fusion = std::vector<std::vector<std::string>>;

// The fusions that apply without a rules file, the longest first.
const std::vector<Fusion>& built_in_fusions();

}  // namespace twinlens
