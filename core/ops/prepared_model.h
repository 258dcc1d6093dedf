// A model with everything that matching needs, as plain values.
#pragma once

#include <unordered_map>
#include <vector>

#include "core/graph/model.h"
#include "core/ops/quantizers.h"

namespace twinlens {

// A few elements from each of a few output channels of a weight, dequantized. Two weights of one
// shape are sampled at the same places.
struct Fingerprint {
  std::string shape;  // Of the whole weight.
  std::size_t columns = 0;
  std::vector<float> elements;  // Channel after channel.
  // What the batch norm that follows would multiply each of those channels by, if it were folded.
  std::vector<float> fold_gains;
};

struct PreparedModel {
  Model model;
  std::vector<Quantizer> quantizers;
  std::unordered_map<NodeId, Fingerprint> fingerprints;
  // For a convolution or linear layer, the batch norm that could be folded into it.
  std::unordered_map<NodeId, NodeId> foldable_norms;

  const Graph& graph() const { return model.graph; }
};

}  // namespace twinlens
