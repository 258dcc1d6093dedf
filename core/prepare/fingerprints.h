// Samples each weight, so that layers can be recognised by their content.
#pragma once

#include "core/base/progress.h"
#include "core/ops/prepared_model.h"
#include "core/runtime/interpreter.h"

namespace twinlens {

// For each operator whose main weight has two axes or more, and can be decoded.
std::unordered_map<NodeId, Fingerprint> take_fingerprints(const PreparedModel& prepared,
                                                          Interpreter& interpreter,
                                                          const Progress& progress);

}  // namespace twinlens
