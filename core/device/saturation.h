// Estimates what x86 without VNNI does to a model's 8-bit layers, on any CPU.
//
// Such a CPU multiplies unsigned activations by signed weights, and adds each two neighbouring
// products in 16 bits. 255 * 127 + 255 * 127 does not fit, and is cut off at 32767. Weights of 7
// bits cannot get there.
#pragma once

#include "core/base/progress.h"
#include "core/ops/prepared_model.h"
#include "core/results/deployment.h"

namespace twinlens {

// The layers of an ONNX model whose sums lose more to saturation than to 8-bit rounding, the worst
// first.
std::vector<SaturatingLayer> saturating_layers(const PreparedModel& model,
                                               const std::vector<Sample>& samples,
                                               const Progress& progress);

}  // namespace twinlens
