// Adds to a model, as plain values, what only LibTorch knows about it.
#pragma once

#include "core/base/progress.h"
#include "core/ops/prepared_model.h"
#include "core/ops/rules.h"

namespace twinlens {

// Makes a model ready for matching and running. It names every argument and fills in defaults,
// assigns roles, finds the quantizers, and takes the weights' fingerprints.
PreparedModel prepare(Model model, const Rules& rules = {}, const Progress& progress = {});

// The same without the fingerprints, for a model that is run but never matched.
PreparedModel prepare_to_run(Model model, const Rules& rules, const Progress& progress);

}  // namespace twinlens
