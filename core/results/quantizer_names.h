// Names quantizers after their layers, since the names of their nodes mean nothing to a reader.
#pragma once

#include <string>
#include <vector>

#include "core/results/structure.h"

namespace twinlens {

// A distinct name for each quantizer of `model`, which is the model on that side: its pair's name
// and what it rounds, as in "fc:weight", "fc:bias", "fc:input" and "fc:output". A pair's second
// input is "fc:input2".
std::vector<std::string> quantizer_names(const ModelInfo& model, const Structure& structure,
                                         Side side);

}  // namespace twinlens
