// Fetches a pair's tensors, which no report keeps.
#pragma once

#include <functional>

#include "core/diagram/outline.h"
#include "ui/session/open_models.h"

namespace twinlens {

// Runs one sample again, and returns the reference's and the candidate's tensor. Call it off the UI
// thread, and from one thread only. For a saved report, the first call reads the models.
using TensorSource = std::function<TensorPair(std::size_t sample, const Progress&)>;

// The source for one result of a pair of the outline's candidate, under any what-if on screen. It
// stays valid when other models are opened.
TensorSource tensor_source(const OpenModels& models, const Outline& outline, const Pair& pair,
                           std::size_t result);

}  // namespace twinlens
