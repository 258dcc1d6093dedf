// Adds to a model, as plain values, what only LibTorch knows about it.
#pragma once

#include "core/base/progress.h"
#include "core/ops/prepared_model.h"
#include "core/ops/rules.h"

namespace twinlens {

// Names every argument and fills in defaults, assigns roles, finds quantizers and samples weights.
PreparedModel prepare(Model model, const Rules& rules = {}, const Progress& progress = {});

}  // namespace twinlens
