// Samples each weight, so that layers can be recognised by their content.
#pragma once

#include "core/base/progress.h"
#include "core/ops/prepared_model.h"
#include "core/runtime/interpreter.h"

namespace twinlens {

// Takes a fingerprint for each operator whose main weight can be decoded and has two axes or more.
std::unordered_map<NodeId, Fingerprint> take_fingerprints(const PreparedModel& prepared,
                                                          Interpreter& interpreter,
                                                          const Progress& progress);

}  // namespace twinlens
