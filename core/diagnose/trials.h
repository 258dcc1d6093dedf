// Runs that try out changes, to test what a diagnosis suspects.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/results/report.h"

namespace twinlens {

// Changes that are made together.
using Trial = std::vector<Change>;

// Runs each trial on the sweep's samples, and gives its outputs. A trial that cannot be made has no
// figures.
using RunTrials = std::function<std::vector<OutputFigures>(const std::vector<Trial>&)>;

// The trial that bypasses these quantizers.
inline Trial bypassing(const ModelInfo& model, std::span<const std::size_t> quantizers) {
  Trial trial;
  for (const std::size_t at : quantizers) {
    trial.emplace_back(BypassQuantizer{model.quantizers[at].name});
  }
  return trial;
}

}  // namespace twinlens
